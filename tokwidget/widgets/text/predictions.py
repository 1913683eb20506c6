"""What causal models make of a view's text: each token's bits, their guesses, and who is surer.

The kernel answers one request at a time, so the models run on a thread of their own. A request
starts a job or takes what is ready, and never waits. The page asks again until nothing is pending.
"""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import regex

from tokwidget.errors import TokwidgetError
from tokwidget.models.predictor import Bits, Guesses, Predictor
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.encoding import labels_of
from tokwidget.widgets import markup
from tokwidget.widgets.chips import PLAIN, chip, chip_line
from tokwidget.widgets.markup import Child, Element, element, muted, sentence
from tokwidget.widgets.text.given import NO_VALUE, ORANGE, shade
from tokwidget.widgets.text.tokenized import Span, TokenizedText
from tokwidget.wording import percent

# The scales are fixed, so that a colour means the same in every row and after every key.
_MOST_BITS = 16
_MOST_DIFFERENCE = 8
_SIDES = "160,80,235", "0,165,150"
# Each costs a run of the model.
_MOST_GUESSED = 4
# A running cell keeps the page from asking, and may want the model for itself.
_UNASKED_SECONDS = 5
_GRAPHEME = regex.compile(r"\X")


def _colour(bits: float) -> str:
    return shade(ORANGE, min(bits / _MOST_BITS, 1))


LEGEND = chip_line(
    [
        muted("Bits of surprise "),
        *(
            chip(f"{bits}{'+' * (bits == _MOST_BITS)}", f"background:{_colour(bits)};")
            for bits in range(0, _MOST_BITS + 1, 4)
        ),
    ]
)


class Stretch(NamedTuple):
    """A span of the text, and the bits that each of two models needs for it."""

    start: int
    end: int
    first: float
    second: float


def stretches(
    first: Sequence[tuple[Span, float]], second: Sequence[tuple[Span, float]]
) -> list[Stretch]:
    """Adds up two models' tokens between the boundaries that both have.

    With "un|real| one" against "unreal| one":

    >>> stretches([((0, 2), 9), ((2, 6), 1), ((6, 10), 4)], [((0, 6), 12), ((6, 10), 3)])
    [Stretch(start=0, end=6, first=10, second=12), Stretch(start=6, end=10, first=4, second=3)]

    Text that only one of them gets is left out.
    """
    joined: list[tuple[list[int], dict[int, float]]] = []
    tokens = [(span, side, bits) for side, own in enumerate((first, second)) for span, bits in own]
    for (start, end), side, bits in sorted(tokens):
        if not joined or joined[-1][0][1] <= start:
            joined.append(([start, end], {}))
        bounds, sums = joined[-1]
        bounds[1], sums[side] = max(bounds[1], end), sums.get(side, 0) + bits
    return [Stretch(a, b, sums[0], sums[1]) for (a, b), sums in joined if len(sums) == 2]


class _Question(NamedTuple):
    """The bits of `ids`, or with `positions` the guesses there."""

    ids: list[int]
    positions: tuple[int, ...] | None = None


class _Job(NamedTuple):
    question: _Question
    # Gives the answer, or the words for an error.
    future: Future[Any]


class Predictions:
    """The models of a view, by the names of their tokenizers."""

    def __init__(self, tokenizers: Mapping[str, Tokenizer], models: Mapping[str, Any]) -> None:
        self._predictors: dict[str, Predictor | str] = {}
        for name, model in models.items():
            try:
                self._predictors[name] = Predictor(tokenizers[name], model)
            except TypeError:
                raise
            except Exception as error:
                self._predictors[name] = _in_words(error)
        self._thread = ThreadPoolExecutor(1, "tokwidget-models")
        # By name and purpose, the newest job. Any other is outdated.
        self._jobs: dict[tuple[str, str], _Job] = {}
        self._last_bits: dict[str, tuple[list[int], Bits]] = {}
        self._asked_at = 0.0

    def __contains__(self, name: str) -> bool:
        return name in self._predictors

    def close(self) -> None:
        self._jobs = {}
        self._thread.shutdown(wait=False, cancel_futures=True)

    def start(self, texts: Mapping[str, TokenizedText]) -> int:
        """Has the models read these, colours first. Gives the number of answers still to come."""
        questions = {name: self._on_text(name, texts[name]) for name in texts}
        return sum(
            self._ask(name, purpose, own[purpose]) is None
            for purpose in ("bits", "next")
            for name, own in questions.items()
        )

    def of_row(self, name: str, tokenized: TokenizedText, shown: slice) -> dict[str, Any]:
        """A row's `values` for the tokens `shown`, and its `model`, as far as they are ready."""
        questions, skipped = self._on_text(name, tokenized), self._skipped(name, tokenized)
        bits, following = (self._ready(name, *each) for each in questions.items())
        known = self._unchanged(name, questions["bits"].ids) if bits is None else bits
        known = [] if isinstance(known, str) else known.tolist()
        places = range(shown.start - skipped, shown.stop - skipped)
        numbers = [known[at] if 0 <= at < len(known) else None for at in places]
        summary = None
        start = tokenized.trace.offsets[0][1] if self._has_own_start(name, tokenized) else 0
        if isinstance(bits, np.ndarray) and (size := len(tokenized.text[start:].encode())):
            summary = f"{sum(known) / size:.2f} bits per byte"
        model: dict[str, Any] = {
            "pending": (bits is None) + (following is None),
            "error": next((each for each in (bits, following) if isinstance(each, str)), None),
            "summary": summary,
            "next": None,
        }
        if isinstance(following, list):
            model["next"] = chip_line([muted("Next "), *_likeliest(tokenized.tok, following[0])])
        values = {
            "texts": [None if n is None else f"{n:.2f} bits ({percent(2**-n)})" for n in numbers],
            "labels": [None if n is None else f"{n:.1f}" for n in numbers],
            "colours": [NO_VALUE if n is None else _colour(n) for n in numbers],
        }
        return {"values": values, "model": model}

    def guesses(
        self, name: str, tokenized: TokenizedText, tokens: Sequence[int], may_start: bool
    ) -> dict[str, Any]:
        """`Guessed`, in js/src/text/explanation.ts, for `tokens`, which index the encoding."""
        on_bits, skipped = self._on_text(name, tokenized)["bits"], self._skipped(name, tokenized)
        scored = [token - skipped for token in tokens if 0 <= token - skipped < len(on_bits.ids)]
        if not (positions := tuple(scored[:_MOST_GUESSED])):
            return {"guesses": None, "pending": False}
        answer = self._ask if may_start else self._ready
        bits = answer(name, "bits", on_bits)
        guessed = answer(name, "click", _Question(on_bits.ids, positions))
        if bits is None or guessed is None:
            return {"guesses": None, "pending": True}
        if errors := [each for each in (bits, guessed) if isinstance(each, str)]:
            return {"guesses": sentence(errors[0], markup.MUTED), "pending": False}
        rows: list[list[Child]] = []
        for at, guesses in zip(positions, guessed, strict=True):
            (text,), (kind,) = labels_of(tokenized.encoding, slice(at + skipped, at + skipped + 1))
            token = chip(text, f"background:{_colour(bits[at])};", has_bytes=kind == "byte")
            likeliest = chip_line(_likeliest(tokenized.tok, guesses, on_bits.ids[at]))
            rows.append([token, f"{bits[at]:.2f}", f"{guesses.rank:,}", likeliest])
        table = markup.table(rows, ["Token", "Bits", "Rank", "The model's likeliest in its place"])
        rest = [muted(f"The first {len(positions)} of {len(scored):,} tokens.")]
        return {
            "guesses": element("div", table, *rest * (len(scored) > len(positions))),
            "pending": False,
        }

    def strips(self, texts: Mapping[str, TokenizedText], text: str, window: Span) -> list[Any]:
        """For each two models, which is more surprised on each stretch of a window of `text`."""
        if len(self._predictors) < 2:
            return []
        edges = [found.start() for found in _GRAPHEME.finditer(text, *window)] + [window[1]]
        placed, unfinished = {}, set()
        for name, tokenized in texts.items():
            question = self._on_text(name, tokenized)["bits"]
            if (bits := self._ready(name, "bits", question)) is None:
                bits = self._unchanged(name, question.ids)
                unfinished.add(name)
            if not isinstance(bits, str):
                spans = tokenized.spans[self._skipped(name, tokenized) :]
                placed[name] = _placed(tokenized, zip(spans, bits.tolist(), strict=False), edges)
        strips = []
        for a, b in combinations(placed, 2):
            found = stretches(placed[a], placed[b])
            # The last stretch may lack some tokens of a model that is still running.
            strips.append(
                _strip((a, b), found[:-1] if unfinished & {a, b} else found, text, window)
            )
        return strips

    def _skipped(self, name: str, tokenized: TokenizedText) -> int:
        """The first tokens, which are not predicted: the post-processor's, or a prompt's bos."""
        return tokenized.leading_tokens + self._has_own_start(name, tokenized)

    def _has_own_start(self, name: str, tokenized: TokenizedText) -> bool:
        predictor, is_prompt = self._predictors[name], tokenized.is_given or tokenized.chat
        if isinstance(predictor, str) or not is_prompt:
            return False
        return tokenized.trace.ids[:1] == [predictor.first_id]

    def _on_text(self, name: str, tokenized: TokenizedText) -> dict[str, _Question]:
        ids = tokenized.trace.ids[self._has_own_start(name, tokenized) :]
        return {"bits": _Question(ids), "next": _Question(ids, (len(ids),))}

    def _unchanged(self, name: str, ids: list[int]) -> Bits:
        """A token's bits depend only on those before it, so typing leaves the earlier colours."""
        old, bits = self._last_bits.get(name, ([], np.zeros(0, np.float32)))
        size = min(len(old), len(ids))
        return bits[: min(np.flatnonzero(np.not_equal(old[:size], ids[:size])), default=size)]

    def _ready(self, name: str, purpose: str, question: _Question) -> Any:
        """The answer, the words for an error, or None while there is neither."""
        if isinstance(predictor := self._predictors[name], str):
            return predictor
        job = self._jobs.get((name, purpose))
        return (
            job.future.result() if job and job.question == question and job.future.done() else None
        )

    def _ask(self, name: str, purpose: str, question: _Question) -> Any:
        """As `_ready`, and it starts the job if none is under way."""
        self._asked_at, job = time.monotonic(), self._jobs.get((name, purpose))
        is_under_way = job and job.question == question and not job.future.done()
        if is_under_way or (answer := self._ready(name, purpose, question)) is not None:
            return None if is_under_way else answer

        def is_outdated() -> bool:
            is_unasked = time.monotonic() - self._asked_at > _UNASKED_SECONDS
            return is_unasked or self._jobs.get((name, purpose)) is not new

        new = self._jobs[name, purpose] = _Job(question, Future())
        self._thread.submit(lambda: new.future.set_result(self._run(name, question, is_outdated)))
        return None

    def _run(self, name: str, question: _Question, is_outdated: Callable[[], bool]) -> Any:
        """On the thread. It gives None if the answer is no longer wanted."""
        predictor, (ids, positions) = self._predictors[name], question
        assert isinstance(predictor, Predictor)
        try:
            if positions is not None:
                guessed = [predictor.guesses(ids, at) for at in positions if not is_outdated()]
                return guessed if len(guessed) == len(positions) else None
            bits = predictor.bits(ids, is_outdated)
        except CancelledError:
            return None
        except Exception as error:
            return _in_words(error)
        if np.isnan(bits).any():
            return "The model gives NaN for this text. Check its weights, or try it in float32."
        self._last_bits[name] = ids, bits
        return bits


def _in_words(error: Exception) -> str:
    if isinstance(error, TokwidgetError):
        return str(error)
    return f"The model failed with {type(error).__name__}: {error!s:.300}"


def _likeliest(tok: Tokenizer, guesses: Guesses, actual: int | None = None) -> list[Element]:
    vocabulary, chips = internals(tok).vocabulary, []
    for id, chance in guesses.likeliest:
        # A model may have more rows than its tokenizer has tokens.
        is_token = tok.id_to_token(id) is not None
        text = vocabulary.text(id) if is_token else f"id {id}"
        style = PLAIN + "font-weight:700;" * (id == actual)
        chips.append(chip(text, style, percent(chance), is_token and vocabulary.kind(id) == "byte"))
    return chips


def _placed(
    tokenized: TokenizedText, tokens: Iterable[tuple[Span | None, float]], edges: list[int]
) -> list[tuple[Span, float]]:
    """The tokens between the first and last of `edges`, each widened to those around it."""
    placed = []
    for own, bits in tokens:
        if span := own and tokenized.shared_span(own):
            start, end = span[0], max(span[1], span[0] + 1)
            if edges[0] <= start and end <= edges[-1]:
                around = edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, end)]
                placed.append((around, bits))
    return placed


def _strip(names: tuple[str, str], found: list[Stretch], text: str, window: Span) -> dict[str, Any]:
    """`Strip`, in js/src/text/rows.ts."""

    def style(difference: float) -> str:
        # The line tells the two apart without colour.
        side, strength = difference < 0, min(abs(difference) / _MOST_DIFFERENCE, 1)
        line = f"inset 0 {-2 if side else 2}px rgba({_SIDES[side]},{min(2 * strength, 1):.2f})"
        return f"background:{shade(_SIDES[side], strength)};box-shadow:{line};"

    def words(stretch: Stretch) -> list[str]:
        return [f"{name}: {bits:.2f} bits" for name, bits in zip(names, stretch[2:], strict=True)]

    return {
        "names": names,
        "key": [style(_MOST_DIFFERENCE / 2), style(-_MOST_DIFFERENCE / 2)],
        "start": window[0],
        "text": text[slice(*window)],
        "stretches": [(s.start, s.end, style(s.first - s.second), words(s)) for s in found],
    }
