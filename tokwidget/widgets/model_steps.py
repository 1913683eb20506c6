"""A model's steps on one word: BPE's merge tree, WordPiece's searches, Unigram's path."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tokwidget.pipeline.output.results import (
    Attempt,
    Edge,
    MatchSteps,
    MergeNode,
    MergeSteps,
    PathSteps,
)
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary import readable
from tokwidget.widgets import markup
from tokwidget.widgets.chips import PLAIN, SMALL, TINTS, UNKNOWN, chip, chip_line, visible
from tokwidget.widgets.markup import Element, element, muted

# Without a pre-tokenizer a word is the whole text, so only this much of it is drawn.
_MAX_CHARACTERS = 48
_TOKENS_BEFORE = 2

_Step = TypeVar("_Step", MergeNode, Attempt, Edge)


def model_steps(tok: Tokenizer, word: str, focus: int = 0) -> Element:
    """`word` is as the model sees it. If it is long, the part around token `focus` is drawn."""
    drawing = _Drawing(tok, word, focus)
    match internals(tok).pipeline.model.steps(word):
        case MergeSteps() as steps:
            caption, figure = drawing.merges(steps)
        case MatchSteps() as steps:
            caption, figure = drawing.searches(steps)
        case PathSteps() as steps:
            caption, figure = drawing.path(steps)
    if len(word) > _MAX_CHARACTERS:
        caption += " The word is long, so a part of it is shown."
    return element("div", muted(caption), element("div", figure, style="overflow-x:auto"))


class _Drawing:
    def __init__(self, tok: Tokenizer, word: str, focus: int) -> None:
        self._tok = tok
        self._word = word
        self._focus = focus
        self._has_bytes = internals(tok).vocabulary.spelling.byte_level

    def merges(self, steps: MergeSteps) -> tuple[str, Element]:
        trees = self._near_focus(steps.trees)
        height = max(map(_height, trees), default=0)
        rows: dict[int, list[Element]] = defaultdict(list)

        def place(node: MergeNode, parent_row: int, style: str) -> int:
            """Adds the node's brick, which reaches down to its parent's. Gives its width."""
            row = _height(node)
            width = sum(place(child, row, PLAIN) for child in _children(node)) or 1
            note = "" if node.rank is None else f"#{node.rank:,}"
            rows[row].append(_brick(self._label(node), note, style, width, parent_row - row))
            return width

        for index, tree in enumerate(trees):
            place(tree, height + 1, self._tint(index, tree.id))
        if steps.whole:
            caption = "The whole word is in the vocabulary, so no merge is tried."
        elif height:
            caption = "BPE merges neighbours from the top down, the lowest rank (#) first."
        else:
            caption = "BPE has no merge for this word."
        return caption, _wall(rows[row] for row in sorted(rows))

    def searches(self, steps: MatchSteps) -> tuple[str, Element]:
        if steps.too_long:
            return "The word is over the model's length limit, so it is unknown.", element("div")
        tokens = internals(self._tok).vocabulary.tokens
        rows = []
        for index, attempt in enumerate(self._near_focus(steps.attempts)):
            if attempt.id is None or attempt.id < 0:
                found = chip("no id", PLAIN) if attempt.id else element("b", "✗ no entry")
            else:
                found = chip(tokens[attempt.id] or "", self._tint(index, attempt.id))
            shorter = [chip(tokens[id] or "") for _, id in sorted(attempt.shorter, reverse=True)]
            rest = self._spelled(attempt.start, attempt.start + _MAX_CHARACTERS)
            rows.append(
                [visible(rest, self._has_bytes), found, chip_line(shorter) if shorter else ""]
            )
        model = type(internals(self._tok).spec.model).__name__
        caption = {
            "WordPiece": "WordPiece takes the longest entry that fits, and never goes back.",
            "WordLevel": "WordLevel looks up the whole word.",
        }[model]
        return caption, markup.table(rows, ["Left to match", "Taken", "Shorter entries"])

    def path(self, steps: PathSteps) -> tuple[str, Element]:
        chosen = self._near_focus(sorted(edge for edge in steps.edges if edge.chosen))
        start, end = (chosen[0].start, chosen[-1].end) if chosen else (0, 0)
        others = [e for e in steps.edges if not e.chosen and start <= e.start and e.end <= end]
        lanes = [chosen]
        for edge in sorted(others, key=lambda edge: (edge.start, -edge.end)):
            lane = next((lane for lane in lanes if lane[-1].end <= edge.start), None)
            if lane is None:
                lanes.append([edge])
            else:
                lane.append(edge)

        def bricks(lane: list[Edge]) -> Iterable[Element]:
            position = start
            for index, edge in enumerate(lane):
                if edge.start > position:
                    yield element("td", colspan=edge.start - position, style="padding:0")
                style = self._tint(index, edge.id) if edge.chosen else PLAIN
                yield _brick(self._label(edge), f"{edge.score:.2f}", style, edge.end - edge.start)
                position = edge.end

        caption = (
            f"Unigram takes the path with the highest total score, {steps.score:.2f}. "
            "Below it are the other pieces that it weighed."
        )
        return caption, _wall(map(bricks, lanes))

    def _near_focus(self, steps: Sequence[_Step]) -> list[_Step]:
        if len(self._word) <= _MAX_CHARACTERS or not steps:
            return list(steps)
        focus = min(self._focus, len(steps) - 1)
        first = max(0, focus - _TOKENS_BEFORE)
        end = max(steps[first].start + _MAX_CHARACTERS, steps[focus].end)
        return [step for step in steps[first:] if step.end <= end][:_MAX_CHARACTERS]

    def _spelled(self, start: int, end: int) -> str:
        return readable(internals(self._tok).vocabulary.spelling.stem_bytes(self._word[start:end]))

    def _label(self, step: MergeNode | Edge) -> Element:
        vocabulary = internals(self._tok).vocabulary
        if step.id < 0 or step.id == internals(self._tok).pipeline.unk_id:
            return visible(self._spelled(step.start, step.end), self._has_bytes)
        return visible(vocabulary.text(step.id), vocabulary.kind(step.id) == "byte")

    def _tint(self, index: int, id: int) -> str:
        return UNKNOWN if id == internals(self._tok).pipeline.unk_id else TINTS[index % len(TINTS)]


def _children(node: MergeNode) -> list[MergeNode]:
    return [child for child in (node.left, node.right) if child is not None]


def _height(node: MergeNode) -> int:
    return max((_height(child) + 1 for child in _children(node)), default=0)


def _brick(label: Element, note: str, style: str, columns: int, rows: int = 1) -> Element:
    shape = "padding:1px 6px;border-radius:4px;text-align:center;white-space:nowrap;max-width:none;"
    shape += "vertical-align:top;"
    remark = [element("div", note, style=f"{SMALL}line-height:1.2")] if note else []
    return element("td", label, *remark, colspan=columns, rowspan=rows, style=shape + style)


def _wall(rows: Iterable[Iterable[Element]]) -> Element:
    body = element("tbody", *(element("tr", *row, style=markup.ROW) for row in rows))
    style = f"{markup.TABLE}border-collapse:separate;border-spacing:2px;margin-top:4px"
    return element("table", body, style=style)
