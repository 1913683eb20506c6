"""`tw.disagreements`: where two tokenizers differ, the shortest such texts, and why."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.analysis.disagreements.advice import (
    differing_settings,
    pre_tokenizer_advice,
)
from tokwidget.analysis.disagreements.chat_templates import TemplatePair
from tokwidget.analysis.disagreements.examples import ExampleRow, ShrunkText, find_examples
from tokwidget.analysis.disagreements.search import (
    Differing,
    Specimen,
    TokenizerPair,
    search,
    spread,
)
from tokwidget.corpus import PassResult, Reading, ReadOptions, takes_reading_options
from tokwidget.display import Displayed
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.differences import all_probes
from tokwidget.tokenizer.loading import load
from tokwidget.wording import MAX_LISTED, MAX_QUOTED, counted, joined, named

__all__ = ["Disagreements", "disagreements", "outcome_of"]

# Of each set of probes, how many that differ are shrunk.
_SHRUNK_PROBES = 200
_SAMPLED_TOKENS = 500
_POST_PROCESSOR_NOTE = (
    "The post-processors differ, so every text does. The other examples leave that aside; for "
    "their rate, pass `add_special_tokens=False`."
)
_MOVED_IDS_NOTE = 'To compare tokens whose ids have moved, pass `compare="tokens"`.'


class Outcome(NamedTuple):
    pair: TokenizerPair
    rows: NDArray[np.int64]
    documents: int
    # What those are: "probe", "document" or "conversation".
    noun: str
    examples: list[ShrunkText]
    # By the sentence of a cause: how many documents show it, in which groups, and one's row.
    places: dict[str, str]
    settings: list[Finding]
    notes: list[str]

    @property
    def rate(self) -> float:
        return len(self.rows) / self.documents if self.documents else float("nan")

    def verdict(self) -> str:
        total = counted(self.documents, self.noun)
        if not len(self.rows):
            total = "all " * (self.documents > 1) + total
            if not self.settings:
                return f"agree on {total}"
            compared = "tokens" if self.pair.by_tokens else "ids"
            names = joined(list(dict.fromkeys(setting.kind for setting in self.settings)))
            return f"give the same {compared} for {total}, but differ in their {names}"
        share = min(max(self.rate, 0.001), 1 if self.rate == 1 else 0.999)
        about = "under " * (share > self.rate) + "over " * (share < self.rate)
        return f"differ on {len(self.rows):,} of {total} ({about}{share:.1%})"


class Disagreements(Displayed):
    """What `disagreements` found. In a notebook it shows its examples side by side."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome

    @property
    def rows(self) -> NDArray[np.int64]:
        """The positions of the documents whose ids differ, ascending."""
        return self._outcome.rows.copy()

    @property
    def rate(self) -> float:
        """Their share of the documents. A missing text is none."""
        return self._outcome.rate

    @property
    def examples(self) -> pd.DataFrame:
        """Up to 20 shrunk texts: `text`, `tokens_a`, `tokens_b`, `ids_a`, `ids_b` and `cause`."""
        examples = [example.as_row() for example in self._outcome.examples]
        return pd.DataFrame(examples, columns=list(ExampleRow._fields))

    @property
    def notes(self) -> list[str]:
        """What differs besides the ids of plain text, such as eos or the chat template."""
        return list(self._outcome.notes)

    def __repr__(self) -> str:
        outcome = self._outcome
        lines = [f"{outcome.pair.a.name} and {outcome.pair.b.name} {outcome.verdict()}."]
        first_of_cause: dict[str, str] = {}
        for example in outcome.examples:
            first_of_cause.setdefault(example.cause.sentence, example.text)
        for cause, text in first_of_cause.items():
            lines.append(f"  {named(text)}  {cause} {outcome.places.get(cause, '')}".rstrip())
        return "\n".join(lines + outcome.notes)


def outcome_of(found: Disagreements) -> Outcome:
    """A function, so that it stays off the public class."""
    return found._outcome  # noqa: SLF001, RUF100


@takes_reading_options
def disagreements(
    a: Any,
    b: Any,
    corpus: Any = None,
    *,
    compare: Literal["ids", "tokens"] = "ids",
    chat: Mapping[str, Any] | None = None,
    add_special_tokens: bool = True,
    **reading: Unpack[Reading],
) -> Disagreements:
    """Finds the documents to which two tokenizers give other ids, and the shortest such texts.

    The result's `notes` say what else differs: eos, bos, pad, special tokens, the chat template.

    Args:
        a: A tokenizer, or anything that `load` takes.
        b: The other.
        corpus: Whatever `stats` reads, conversations too. Without one, bundled probes and both
            vocabularies' own tokens are tried.
        compare: "tokens" compares the stored forms, as for a pruned tokenizer, whose ids moved.
        chat: Arguments of `Tokenizer.chat` for every conversation, such as `enable_thinking`.
        add_special_tokens: Whether the ids include the post-processor's, such as `[CLS]`.
    """
    if compare not in ("ids", "tokens"):
        raise TokwidgetError(f"compare= is 'ids' or 'tokens', not {compare!r:.40}.")
    options = ReadOptions(**reading, conversations=True)
    if corpus is None:
        options.refuse(list(reading), "a search without a corpus")
    pair = TokenizerPair(*_named_apart(a, b), add_special_tokens, compare == "tokens")
    templates = TemplatePair(pair.a, pair.b, {} if chat is None else chat)
    settings = differing_settings(pair, templates)
    if corpus is None:
        found, noun, reading_notes = _try_probes(pair), "probe", []
    else:
        done = search(pair, templates, corpus, options)
        found, noun, reading_notes = done.total.as_subtotal(), "document", done.notes
    if found.is_chat:
        encoders = [renderer.encoder for renderer in templates.renderers]
        pair, noun = TokenizerPair(encoders[0], encoders[1], False, pair.by_tokens), "conversation"
    examples, showing = find_examples(pair, found.kept)
    places = {}
    if corpus is not None:
        for cause, some in showing.items():
            count, row = _count(some, found, noun), min(each.row for each in some)
            places[cause] = f"{count}{_groups(some, done.labels)}; see {_row(row, done, options)}."
    notes = [*(str(setting) for setting in settings), *_advice(pair, found)]
    outcome = (
        pair,
        found.rows,
        found.documents,
        noun,
        examples,
        places,
        settings,
        notes + reading_notes,
    )
    return Disagreements(Outcome(*outcome))


def _count(showing: list[Specimen], found: Differing, noun: str) -> str:
    own, total = (sum(each.weight for each in some) for some in (showing, found.kept))
    count = round(len(found.rows) * own / total)
    if own == total or found.keeps_all:
        return counted(count, noun)
    return f"About {counted(int(float(f'{count:.2g}')) or 1, noun)}"


def _groups(showing: list[Specimen], labels: list[Hashable]) -> str:
    by_group = Counter(labels[each.group] for each in showing)
    names = [str(name)[:MAX_QUOTED] for name, _ in by_group.most_common() if name is not None]
    if len(names) > MAX_LISTED:
        names[MAX_LISTED:] = [counted(len(names) - MAX_LISTED, "more group")]
    return f" in {joined(names)}" if names else ""


def _row(position: int, done: PassResult[Any], options: ReadOptions) -> str:
    """As the user would look it up."""
    if done.files is not None:
        return Path(done.files[position]).name
    labels = done.document_index(options)
    return f"row {position if labels is None else labels[position : position + 1].tolist()[0]!r}"


def _advice(pair: TokenizerPair, found: Differing) -> Iterator[str]:
    yield from pre_tokenizer_advice(pair, [each.text.decode() for each in found.kept])
    if pair.templates_differ:
        yield _POST_PROCESSOR_NOTE
    if len(found.rows) and not pair.by_tokens and _have_moved_ids(pair.a, pair.b):
        yield _MOVED_IDS_NOTE
    if found.refused:
        yield f"Conversations left out because both chat templates refuse them: {found.refused:,}."
    for tok in (pair.a, pair.b):
        # Such as that llama.cpp puts a BOS before a chat, which no template shows.
        remarks = internals(tok).spec.remarks.notes
        yield from (f"{tok.name}: {note.text}" for note in remarks if note.kind == "chat")


def _have_moved_ids(a: Tokenizer, b: Tokenizer) -> bool:
    """Whether the larger has a sample of the other's tokens, some under other ids."""
    small, large = sorted((a, b), key=len)
    tokens = internals(small).vocabulary.tokens
    sample = filter(None, tokens[:: -(len(tokens) // _SAMPLED_TOKENS + 1)])
    ids = [(small.token_to_id(token), large.token_to_id(token)) for token in sample]
    return all(other is not None for _, other in ids) and any(own != other for own, other in ids)


def _named_apart(a: Any, b: Any) -> tuple[Tokenizer, Tokenizer]:
    first, second = load(a), load(b)
    if first.name != second.name:
        return first, second
    # Two files of one folder have its name.
    files = [Path(source).name if isinstance(source, str | Path) else "" for source in (a, b)]
    names = files if all(files) and files[0] != files[1] else [first.name, f"{first.name} (2)"]
    return load(first, name=names[0]), load(second, name=names[1])


def _try_probes(pair: TokenizerPair) -> Differing:
    unframed = pair.templates_differ and TokenizerPair(pair.a, pair.b, False, pair.by_tokens)
    found, count, kept = [], 0, [""] * pair.templates_differ
    for probes in all_probes(internals(pair.a), internals(pair.b)):
        rows = _differing(pair, probes)
        found.append(rows + count)
        count += len(probes)
        rows = _differing(unframed, probes) if unframed else rows
        kept += [probes[row] for row in spread(rows, _SHRUNK_PROBES)]
    return Differing(
        np.concatenate(found), count, [Specimen(text.encode()) for text in dict.fromkeys(kept)]
    )


def _differing(pair: TokenizerPair, probes: list[str]) -> NDArray[np.int64]:
    return search(pair, None, probes, ReadOptions(), progress=False).total.as_subtotal().rows
