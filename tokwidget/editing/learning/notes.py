"""The notes of `train` and `extend`: what is lost or not inserted, whose ids change, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tokwidget import spec, unicode
from tokwidget.analysis.repairs import find_repair, stages_argument
from tokwidget.editing.corpus_words import ModelWords, ReadCorpus, WordTokens
from tokwidget.editing.edit.tokens import INSERTED_ROLES, framed
from tokwidget.editing.learning.new_tokens import encoder, missing_tokens
from tokwidget.findings import Finding
from tokwidget.formats.vocab import model_ids
from tokwidget.tokenizer import Tokenizer
from tokwidget.vocabulary.character_filter import find_filter
from tokwidget.vocabulary.spelling import Spelling, begun_characters, readable
from tokwidget.vocabulary.tables import NEUTRAL_SCRIPTS, template_tokens
from tokwidget.wording import MAX_LISTED, counted, listed, literal

# Tokens within this factor of the floor are stopped by it.
_NEAR_FLOOR = 1.1
# Prose has 1.2 pre-tokens for each word between spaces, code 2 to 3, and SMILES over 10.
_MANY_PER_WORD = 5
_EXAMPLES_TRIED = 50


def corpus_arguments(reading: Mapping[str, Any]) -> str:
    """As source for a repair, which must read the corpus as this call did."""
    # A frame gives its integer column names as numpy's, whose `repr` would need an import.
    with np.printoptions(legacy="1.25"):
        options = [f"{name}={literal(value)}" for name, value in reading.items()]
    return ", ".join(["corpus", *options])


def unknown_text(result: spec.Spec, lost: ModelWords, corpus: str) -> Iterator[Finding]:
    """`lost` are the words that the result's model does not encode in full."""
    if len(lost.counts):
        counts, spelling = missing_tokens(result.model, lost, frozenset()), Spelling.of(result)
        tokens = sorted(counts, key=counts.__getitem__, reverse=True) or lost.strings()
        if spelling.byte_level or not isinstance(result.model, spec.WordLevel):
            tokens = [readable(spelling.stem_bytes(spelling.affixes(t)[1])) for t in tokens]
        text = f"In {counted(int(lost.counts.sum()), 'word')} of the corpus, {listed(tokens)}"
        yield spec.note("loss", f"{text} will stay unknown.", f"tw.extend(tok, {corpus})")


def other_text(result: spec.Spec) -> Iterator[Finding]:
    """What a new vocabulary makes of the characters, or words, that its corpus did not have."""
    model, spelling = result.model, Spelling.of(result)
    is_word_list = isinstance(model, spec.WordLevel)
    if (spelling.byte_level or spelling.byte_fallback) and not is_word_list:
        return
    learned = model_ids(model).keys() - {token.content for token in result.added_tokens}
    what = "word" if is_word_list and any(len(token) > 1 for token in learned) else "character"
    fate = "becomes unknown"
    if find_filter(result) or (isinstance(model, spec.BPE) and model.unk_token is None):
        fate = "is left out of a text"
    elif isinstance(model, spec.WordPiece):
        fate = "makes its whole word unknown"
    yield spec.note("coverage", f"A {what} that the corpus lacks {fate}.")


def not_inserted(result: spec.Spec, roles: Mapping[str, str | None]) -> Iterator[Finding]:
    """`roles` are those that were asked for."""
    inserted = template_tokens(result)
    framing = {role: token for role in INSERTED_ROLES if (token := roles.get(role))}
    if missing := [t for t in framing.values() if all(t != item.token for item in inserted)]:
        stage = stages_argument(framed(result, framing), "post_processor")
        repair = None if inserted else f"tw.edit(tok, post_processor={literal(stage)})"
        yield spec.note("not_inserted", f"`encode` does not insert {listed(missing)}.", repair)


def dropped_text(result: spec.Spec, examples: dict[str, str], corpus: str) -> Iterator[Finding]:
    """`examples` has a text for each character that is dropped before it reaches the model."""
    if not examples:
        return
    text = " ".join(list(dict.fromkeys(examples.values()))[:_EXAMPLES_TRIED])
    repair = find_repair(Tokenizer(result), text, examples)
    note = f"Of the corpus, {listed(examples)} will still be dropped"
    if repair and repair.edits:
        stages = " and the ".join(repair.stages)
        yield spec.note("loss", f"{note}, by the {stages}.", repair.call(corpus))
    else:
        yield spec.note("loss", f"{note}.")


def changed_scripts(result: spec.Spec, tokens: Sequence[str]) -> Iterator[Finding]:
    """Text keeps its ids unless a new token applies, so the tokens' scripts say which text."""
    spelling, by_script = Spelling.of(result), Counter[str]()
    for token in tokens:
        by_script.update(_scripts_of(spelling.token_bytes(token)) or [""])
    shared = by_script.pop("", 0)
    places = [f"{name} ({counted(n, 'token')})" for name, n in by_script.most_common(MAX_LISTED)]
    if len(by_script) > MAX_LISTED:
        places.append(counted(len(by_script) - MAX_LISTED, "more script"))
    if shared:
        places.append(f"signs or bytes that scripts share ({counted(shared, 'token')})")
    if places:
        yield spec.note("history", f"New tokens change the ids of text in: {', '.join(places)}.")


def _scripts_of(data: bytes) -> list[str]:
    """The script of a token's first letter, or else all whose letters start as the token ends.

    Empty for signs, and for the later bytes of a character, which any script may have.
    """
    script_of, names = unicode.scripts()
    own = (names[script_of[ord(character)]] for character in data.decode(errors="ignore"))
    if letter := next((name for name in own if name not in NEUTRAL_SCRIPTS), None):
        return [letter]
    begun = begun_characters(data)
    found = {names[script] for script in np.unique(script_of[begun.start : begun.stop])}
    return [] if "Common" in found else sorted(found.difference(NEUTRAL_SCRIPTS))


def floor_reached(words: ModelWords, tokens: WordTokens, advice: str) -> Iterator[Finding]:
    floor, total = int(words.counts.sum()), int(np.diff(tokens.first) @ words.counts)
    if total <= floor * _NEAR_FLOOR:
        yield spec.note(
            "floor",
            f"The corpus takes {total:,} tokens, and no vocabulary can take it below {floor:,}: "
            f"the pre-tokenizer cuts it into that many pre-tokens. {advice}",
        )


def unsuited_pattern(
    result: spec.Spec, read: ReadCorpus, size: int, corpus: str
) -> Iterator[Finding]:
    """The default pattern is for prose. It cuts `c1ccccc1` at each digit."""
    words, spelling = read.words, Spelling.of(result)
    spaces = spec.BYTE_TO_CHAR[ord(" ")] + spec.BYTE_TO_CHAR[ord("\n")]
    marks = list(map(ord, spaces if spelling.byte_level else spelling.space + "\n"))
    is_spaced = np.isin(words.code_points[words.first[:-1]], marks)
    per_word = words.counts.sum() / (words.counts[is_spaced].sum() + read.documents)
    if per_word >= _MANY_PER_WORD:
        advice = (
            f"The default pattern suits this corpus badly, with {per_word:.0f} for each word "
            "between spaces. Another one can cut only at spaces."
        )
        call = rf"tw.train({corpus}, vocab_size={size}, like=tok, pattern=r'\s?\S+|\s+')"
        for note in floor_reached(words, words.encode(encoder(result.model)), advice):
            yield replace(note, repair=call)


def ran_out(model: spec.Model, where: str, min_count: int = 1) -> Finding:
    """`where` is such as "at 300 of the 400 tokens"."""
    what = {spec.Unigram: "useful piece left", spec.WordLevel: "word left"}
    often = f" It must occur {min_count:,} times (min_count)." if min_count > 1 else ""
    left = what.get(type(model), "pair left to merge")
    return spec.note("history", f"The corpus has no {left} {where} asked for.{often}")
