"""The notes of `train` and `extend`: what is still lost, whose ids change, and what stopped it."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from tokwidget import spec, unicode
from tokwidget.analysis.repairs import find_repair
from tokwidget.editing.corpus_words import ModelWords, ReadCorpus, WordTokens
from tokwidget.editing.learning.new_tokens import encoder, missing_tokens
from tokwidget.findings import Finding
from tokwidget.tokenizer import Tokenizer
from tokwidget.vocabulary.spelling import Spelling, readable
from tokwidget.wording import MAX_LISTED, counted, listed

# Tokens within this factor of the floor are stopped by it.
_NEAR_FLOOR = 1.1
# Prose has 1.2 pre-tokens for each word between spaces, code 2 to 3, and SMILES over 10.
_MANY_PER_WORD = 5
_EXAMPLES_TRIED = 50


def unknown_text(result: spec.Spec, lost: ModelWords, advice: str) -> Iterator[Finding]:
    """`lost` are the words that the result's model does not encode in full."""
    if len(lost.counts):
        counts, spelling = missing_tokens(result.model, lost, frozenset()), Spelling.of(result)
        tokens = sorted(counts, key=counts.__getitem__, reverse=True) or lost.strings()
        if spelling.byte_level or not isinstance(result.model, spec.WordLevel):
            tokens = [readable(spelling.stem_bytes(spelling.affixes(t)[1])) for t in tokens]
        text = f"In {counted(int(lost.counts.sum()), 'word')} of the corpus, {listed(tokens)}"
        yield spec.note("loss", f"{text} will stay unknown. {advice}")


def dropped_text(result: spec.Spec, examples: dict[str, str]) -> Iterator[Finding]:
    """`examples` has a text for each character that is dropped before it reaches the model."""
    if not examples:
        return
    text = " ".join(list(dict.fromkeys(examples.values()))[:_EXAMPLES_TRIED])
    repair = find_repair(Tokenizer(result), text, examples)
    note = f"Of the corpus, {listed(examples)} will still be dropped"
    if repair and repair.edits:
        stages = " and the ".join(repair.stages)
        yield spec.note("loss", f"{note}, by the {stages}.", repair.call())
    else:
        yield spec.note("loss", f"{note}.")


def changed_scripts(result: spec.Spec, tokens: Sequence[str]) -> Iterator[Finding]:
    """Text keeps its ids unless a new token applies, so the tokens' scripts say which text."""
    script_of, names = unicode.scripts()
    spelling, by_script = Spelling.of(result), Counter[str]()
    for token in tokens:
        text = spelling.token_bytes(token).decode(errors="ignore")
        scripts = (names[script_of[ord(character)]] for character in text)
        by_script[next((s for s in scripts if s not in ("Common", "Inherited")), "")] += 1
    shared = by_script.pop("", 0)
    places = [f"{name} ({counted(n, 'token')})" for name, n in by_script.most_common(MAX_LISTED)]
    if len(by_script) > MAX_LISTED:
        places.append(counted(len(by_script) - MAX_LISTED, "more script"))
    if shared:
        places.append(f"any script ({counted(shared, 'token')} of signs or parts of characters)")
    if places:
        yield spec.note("history", f"New tokens change the ids of text in: {', '.join(places)}.")


def floor_reached(words: ModelWords, tokens: WordTokens, advice: str) -> Iterator[Finding]:
    floor, total = int(words.counts.sum()), int(np.diff(tokens.first) @ words.counts)
    if total <= floor * _NEAR_FLOOR:
        yield spec.note(
            "floor",
            f"The corpus takes {total:,} tokens, and no vocabulary can take it below {floor:,}: "
            f"the pre-tokenizer cuts it into that many pre-tokens. {advice}",
        )


def unsuited_pattern(result: spec.Spec, read: ReadCorpus) -> Iterator[Finding]:
    """The default pattern is for prose. It cuts `c1ccccc1` at each digit."""
    words, spelling = read.words, Spelling.of(result)
    spaces = spec.BYTE_TO_CHAR[ord(" ")] + spec.BYTE_TO_CHAR[ord("\n")]
    marks = list(map(ord, spaces if spelling.byte_level else spelling.space + "\n"))
    is_spaced = np.isin(words.code_points[words.first[:-1]], marks)
    per_word = words.counts.sum() / (words.counts[is_spaced].sum() + read.documents)
    if per_word >= _MANY_PER_WORD:
        advice = (
            f"The default pattern suits this corpus badly, with {per_word:.0f} for each word "
            r'between spaces. Train with pattern=r"\s?\S+|\s+" to cut only at spaces.'
        )
        yield from floor_reached(words, words.encode(encoder(result.model)), advice)


def ran_out(model: spec.Model, where: str, min_count: int = 1) -> Finding:
    """`where` is such as "at 300 of the 400 tokens"."""
    what = {spec.Unigram: "useful piece left", spec.WordLevel: "word left"}
    often = f" It must occur {min_count:,} times (min_count)." if min_count > 1 else ""
    left = what.get(type(model), "pair left to merge")
    return spec.note("history", f"The corpus has no {left} {where} asked for.{often}")
