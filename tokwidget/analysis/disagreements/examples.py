"""From texts that differ to a few short and varied examples."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from tokwidget.analysis.disagreements.causes import Cause, find_cause, post_processor_cause
from tokwidget.analysis.disagreements.chat_templates import TemplateDifference
from tokwidget.analysis.disagreements.search import Specimen, TokenizerPair
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.tokenizer.differences import shrink
from tokwidget.tokenizer.encoding import Encoding

MAX_EXAMPLES = 20
_TEMPLATE_EXAMPLES = 6


class ExampleRow(NamedTuple):
    text: str
    tokens_a: list[str]
    tokens_b: list[str]
    ids_a: list[int]
    ids_b: list[int]
    cause: str


class ShrunkText(NamedTuple):
    """An example, with all that a picture of it needs."""

    text: str
    # None for a tokenizer that cannot encode the text.
    encodings: tuple[Encoding | None, Encoding | None]
    cause: Cause

    def as_row(self) -> ExampleRow:
        tokens = [list(encoding.tokens) if encoding else [] for encoding in self.encodings]
        ids = [list(encoding.ids) if encoding else [] for encoding in self.encodings]
        return ExampleRow(self.text, tokens[0], tokens[1], ids[0], ids[1], self.cause.sentence)

    def parted_tokens(self, pair: TokenizerPair) -> list[list[int]]:
        """For each side, the positions of the tokens between the start and the end that agree."""
        sides: list[list[tuple[int, int]]] = []
        for encoding in self.encodings:
            ids, mask = (encoding.ids, encoding.special_tokens_mask) if encoding else ([], [])
            if sides:
                ids = pair.comparable(np.array(ids, np.int32)).tolist()
            # A post-processor's tokens count only where they are the cause.
            counted = [k for k, is_framing in enumerate(mask) if not (is_framing and self.text)]
            sides.append([(k, ids[k]) for k in counted])
        for end in (0, -1):
            while all(sides) and sides[0][end][1] == sides[1][end][1]:
                del sides[0][end], sides[1][end]
        return [[k for k, _ in side] for side in sides]


def find_examples(
    pair: TokenizerPair, specimens: list[Specimen]
) -> tuple[list[ShrunkText], dict[str, list[Specimen]]]:
    """The examples, and by the sentence of each cause the specimens that show it.

    One example of each cause comes first, the shortest leading; then a second of each, and so on.
    """
    showing, first = defaultdict(list), dict[str, ShrunkText]()
    for each in specimens:
        if each.by_templates:
            example = _template_example(pair, each.by_templates)
            showing[example.cause.sentence].append(each)
            if len(first) < _TEMPLATE_EXAMPLES:
                first.setdefault(example.cause.sentence, example)
    # If the post-processors differ, every text would shrink to nothing and hide all other causes.
    if specimens and pair.templates_differ:
        cause = post_processor_cause(pair.a, pair.b)
        first[cause.sentence], showing[cause.sentence] = _example(pair, "", cause), specimens
    texts = [each.text.decode() for each in specimens]
    differs = pair.differ_within(texts).tolist() if texts else []
    shrunk = shrink(compress(texts, differs), pair.differ_within)
    shortest = sorted(dict.fromkeys(shrunk), key=len)
    # Of `-a`, `-b` and `1a`, the last says more than the second.
    varied = _in_turns(shortest, list(map(_shape, shortest)))
    causes = {text: _cause(pair, text) for text in varied}
    for each, text in zip(compress(specimens, differs), shrunk, strict=True):
        showing[causes[text].sentence].append(each)
    chosen = _in_turns(varied, [cause.sentence for cause in causes.values()])
    examples = [_example(pair, t, causes[t]) for t in chosen[: MAX_EXAMPLES - len(first)]]
    return [*first.values(), *examples], showing


def _template_example(pair: TokenizerPair, difference: TemplateDifference) -> ShrunkText:
    sides = zip((pair.a, pair.b), difference.excerpts, strict=True)
    a, b = (None if text is None else _encode(tok, text, False) for tok, text in sides)
    text = next(filter(None, difference.excerpts), "")
    return ShrunkText(
        text, (a, b), Cause(f"Chat template: {difference.description}", is_of_templates=True)
    )


def _shape(text: str) -> tuple[str, ...]:
    return tuple(category for category, _ in groupby(map(unicodedata.category, text)))


def _in_turns(texts: list[str], kinds: Sequence[object]) -> list[str]:
    """The first of each kind, then the second of each."""
    seen: Counter[object] = Counter()
    turns = {}
    for text, kind in zip(texts, kinds, strict=True):
        turns[text] = seen[kind]
        seen[kind] += 1
    return sorted(texts, key=turns.__getitem__)


def _cause(pair: TokenizerPair, text: str) -> Cause:
    try:
        return find_cause(pair.a, pair.b, text, pair.by_tokens)
    except TokwidgetError:
        failing = [tok.name for tok in (pair.a, pair.b) if _encode(tok, text, False) is None]
        return Cause(f"Model: {' and '.join(failing)} cannot encode it, lacking an unknown token.")


def _example(pair: TokenizerPair, text: str, cause: Cause) -> ShrunkText:
    framed = pair.add_special_tokens
    return ShrunkText(text, (_encode(pair.a, text, framed), _encode(pair.b, text, framed)), cause)


def _encode(tok: Tokenizer, text: str, add_special_tokens: bool) -> Encoding | None:
    try:
        return tok.encode(text, add_special_tokens=add_special_tokens)
    except TokwidgetError:
        return None
