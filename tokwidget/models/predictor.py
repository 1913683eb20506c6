"""What a causal model expects of a text: the bits of each token, and its guesses in one place.

A text that is longer than the model takes goes in windows. Each one starts half a window after the
one before, so a token has at least that much before it, and is scored once:

>>> [(window.start, window.scored, window.stop) for window in windows(9, size=4)]
[(0, 0, 4), (2, 4, 6), (4, 6, 8), (6, 8, 9)]
"""

import contextlib
import inspect
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError
from tokwidget.models.embeddings import embeddings_of
from tokwidget.tokenizer import Tokenizer

Ids = Sequence[int] | NDArray[np.integer]
Bits = NDArray[np.float32]

# The keys and values of a longer window would take gigabytes.
_LONGEST_WINDOW = 8192
# A model that cannot go on from a cache gives the logits of a whole window at once.
_UNCACHED_WINDOW = 1024
_LIMITS = ("max_position_embeddings", "max_seq_len", "context_length")
# One call of the model gives at most this many logits: 256 MB as float32.
_MOST_LOGITS = 2**26
_MOST_POSITIONS = 2048
# The logits that go through one softmax, few enough to stay in the CPU's cache.
_SOFTMAX_LOGITS = 2**21
# A batch takes no text that would be padded by more than this share.
_MOST_PADDING = 0.15
_LIKELIEST = 5
# Views share a model between threads, and a run switches its mode.
_RUNNING = threading.RLock()


class ScoredWindow(NamedTuple):
    """The model reads the inputs from `start` to `stop`, and its answers count from `scored` on."""

    start: int
    scored: int
    stop: int


class Guesses(NamedTuple):
    # 1 for the model's first choice. None at the end of the text, where no token stands.
    rank: int | None
    # Pairs of an id and its probability, the likeliest first.
    likeliest: list[tuple[int, float]]


def windows(length: int, size: int) -> Iterator[ScoredWindow]:
    start = scored = 0
    while scored < length:
        yield ScoredWindow(start, scored, min(start + size, length))
        start, scored = start + max(size // 2, 1), start + size


class Predictor:
    """A causal model with its tokenizer. The ids that it takes have no special tokens added."""

    def __init__(self, tok: Tokenizer, model: Any) -> None:
        found = embeddings_of(model, tok)
        self._model, self._rows, self._name = found.model, found.rows, found.name
        config = found.model.config.get_text_config()
        is_decoder = found.model.can_generate() and not found.model.config.is_encoder_decoder
        if not is_decoder or found.inputs is None or found.head is None:
            raise self._not_causal()
        self.first_id = _first_id(tok, config)
        stated = [tok.model_max_length, *(getattr(config, name, None) for name in _LIMITS)]
        limits = [limit for limit in stated if isinstance(limit, int) and limit > 0]
        self._positions = min(max(_MOST_LOGITS // found.rows, 1), _MOST_POSITIONS)
        self._cache = self._probe()
        self._window = min([_LONGEST_WINDOW if self._cache else _UNCACHED_WINDOW, *limits])

    def bits(self, ids: Ids, is_outdated: Callable[[], bool] = bool) -> Bits:
        """By token, -log2 of its probability. Raises CancelledError once `is_outdated()`."""
        return self.bits_of_many([ids], is_outdated)[0]

    def bits_of_many(
        self,
        texts: Sequence[Ids],
        is_outdated: Callable[[], bool] = bool,
        report: Callable[[float], None] = lambda share: None,
    ) -> list[Bits]:
        """`report` is told the share that is done."""
        import torch

        sequences = [self._sequence(ids) for ids in texts]
        results = [np.empty(len(ids), np.float32) for ids in texts]
        done, total = 0, sum(map(len, texts))
        for batch in self._batches([len(ids) for ids in texts]):
            # A causal model does not see what follows, so padding on the right needs no mask.
            padded = np.full((len(batch), _length(batch[0]) + 1), self.first_id)
            for row, (text, (start, _, stop)) in zip(padded, batch, strict=True):
                row[: stop + 1 - start] = sequences[text][start : stop + 1]
            with self._running():
                ids = torch.from_numpy(padded).to(self._model.device)
                nats = torch.empty(ids[:, 1:].shape, device="cpu")
                for part, logits in self._logits(ids[:, :-1], is_outdated):
                    nats[:, part] = _nats(logits, ids[:, 1:][:, part])
                    del logits
            for own, (text, (start, scored, stop)) in zip(nats.numpy(), batch, strict=True):
                results[text][scored:stop] = own[scored - start : stop - start] / math.log(2)
                done += stop - scored
            report(done / total)
        return results

    def guesses(self, ids: Ids, position: int) -> Guesses:
        """What the model expects in place of `ids[position]`, or after the last one."""
        import torch

        # The window is that of `bits`: in bfloat16, a shorter one gives 7.9% for its 7.1%.
        spans = windows(max(len(ids), position + 1), self._window)
        window = next(window for window in spans if position < window.stop)
        place = position - window.start
        inputs = torch.from_numpy(self._sequence(ids)[None, window.start : window.stop])
        with self._running():
            parts = self._logits(inputs.to(self._model.device), bool)
            part, logits = next(each for each in parts if place < each[0].stop)
            chances = logits[0, place - part.start].float().softmax(0).cpu()
        best = chances.topk(min(_LIKELIEST, len(chances)))
        rank = int((chances > chances[ids[position]]).sum()) + 1 if position < len(ids) else None
        return Guesses(rank, list(zip(best.indices.tolist(), best.values.tolist(), strict=True)))

    def _sequence(self, ids: Ids) -> NDArray[np.int64]:
        sequence = np.append(self.first_id, np.asarray(ids, np.int64))
        if len(strays := sequence[(sequence < 0) | (sequence >= self._rows)]):
            raise TokwidgetError(
                f"{self._name} has {self._rows:,} rows, and none for the id {strays[0]:,}. "
                "Give it one with tw.adapt_model, or leave that token out."
            )
        return sequence

    def _batches(self, lengths: list[int]) -> Iterator[list[tuple[int, ScoredWindow]]]:
        """All windows, each with its text's number. A batch starts with its longest."""
        waiting = [
            (text, window)
            for text, length in enumerate(lengths)
            for window in windows(length, self._window)
        ]
        waiting.sort(key=_length)
        while waiting:
            batch = [waiting.pop()]
            width = _length(batch[0])
            while (
                waiting
                and (len(batch) + 1) * width <= self._positions
                and _length(waiting[-1]) >= width * (1 - _MOST_PADDING)
            ):
                batch.append(waiting.pop())
            yield batch

    def _logits(self, inputs: Any, is_outdated: Callable[[], bool]) -> Iterator[tuple[slice, Any]]:
        step = max(self._positions // len(inputs), 1) if self._cache else inputs.shape[1]
        return self._stretches(inputs, step, self._cache, is_outdated)

    def _stretches(
        self, inputs: Any, step: int, cache: str | None, is_outdated: Callable[[], bool] = bool
    ) -> Iterator[tuple[slice, Any]]:
        """The logits of `step` positions at a time. The argument `cache` carries the context on."""
        width = inputs.shape[1]
        # Without a mask, a model may take the first id for padding, and warn.
        arguments = {"attention_mask": inputs.new_ones(len(inputs), min(step, width))}
        for start in range(0, width, step):
            if is_outdated():
                raise CancelledError
            part = slice(start, start + step)
            output = self._model(input_ids=inputs[:, part], use_cache=width > step, **arguments)
            arguments = {cache: output[cache]} if cache and width > step else {}
            yield part, output.logits
            del output

    def _probe(self) -> str | None:
        """Runs two short texts. Gives the argument for the model's cache, if that works.

        A class does not tell: BERT's causal one looks ahead unless its config makes it a decoder,
        and the cache of some recurrent models takes only one token at a time.
        """
        import torch

        a, b = self._rows // 3, self._rows // 2
        parameters = inspect.signature(self._model.forward).parameters
        cache = next((name for name in ("cache", "past_key_values") if name in parameters), None)
        with self._running():
            texts = [[self.first_id, a, b, a], [self.first_id, b, b, b]]
            inputs = torch.tensor(texts, device=self._model.device)
            ((_, whole),) = self._stretches(inputs, 4, None)
            # Rounding adds up over the layers, to well under the root of one step's.
            noise = torch.finfo(self._model.dtype).eps ** 0.5 * whole.abs().max()
            if (whole[0, 0] - whole[1, 0]).abs().max() > noise / 4:
                raise self._not_causal()
            with contextlib.suppress(RuntimeError, ValueError, KeyError):
                *_, (_, continued) = self._stretches(inputs, 2, cache)
                if (continued - whole[:, 2:]).abs().max() <= noise:
                    return cache
        return None

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        """Without gradients or dropout. The model's mode is put back."""
        import torch

        with _RUNNING, torch.no_grad():
            training = [module for module in self._model.modules() if module.training]
            try:
                for module in training:
                    module.training = False
                yield
            finally:
                for module in training:
                    module.training = True

    def _not_causal(self) -> TokwidgetError:
        return TokwidgetError(
            f"This {self._name} is not a causal language model: it does not predict each token "
            "from those before it. Pass one from AutoModelForCausalLM, such as GPT-2."
        )


def _nats(logits: Any, targets: Any) -> Any:
    """By position. A softmax of all at once would copy the logits, and take a tenth longer."""
    import torch

    rows = max(_SOFTMAX_LOGITS // logits.shape[-1], 1)
    blocks = zip(logits.flatten(0, 1).split(rows), targets.flatten().split(rows), strict=True)
    nats = [
        torch.nn.functional.cross_entropy(block.float(), own.to(block.device), reduction="none")
        for block, own in blocks
    ]
    return torch.cat(nats).view_as(targets)


def _length(item: tuple[int, ScoredWindow]) -> int:
    return item[1].stop - item[1].start


def _first_id(tok: Tokenizer, config: Any) -> int:
    """What stands before a text's first token."""
    roles = ("bos", "eos")
    named = [tok.token_to_id(tok.special_tokens[r]) for r in roles if r in tok.special_tokens]
    for id in (*named, *(getattr(config, f"{role}_token_id", None) for role in roles)):
        if isinstance(id, int) and tok.id_to_token(id) is not None:
            return id
    raise TokwidgetError(
        f"{tok.name} has no bos or eos token, after which the model could predict a text's first "
        "token. Name one with tw.edit(tok, special_tokens={'bos': ...})."
    )
