"""Looks for a text that a tokenizer encodes otherwise than AutoTokenizer's from the same folder."""

import string
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer.parts import Internals

# Model-written. Each shows a difference that some class's stages make.
_TEXTS = (
    *("a", " a", "a ", "a b", "a  b", "  a", " ", "a\nb", "a\n\nb", "a \n b", "a\tb", "\n", ""),
    *("A", "Hello", "I'M", "don't", "a.b", "a, b", "-i", "(a)", "``a''", "1", "12", "a  1"),
    *("12345", "3.14", "aB", "é", "e\u0301", "É", "ß", "ﬁ", "½", "…", "Ａ", "你好", "a你b"),
    *("한글", "किताब", "ไม่", "مَرحبا", "🙂", "a\u00a0b", "a\u200bb", "a\u200cb", "a\u3000b"),
    *("a\r\nb", "a\0b", "a\x7fb", "\ufffd", "\U0010fffd" * 2, "▁", "a▁b", "a" * 120),
)
_AROUND_TOKEN = ("{}", "{}a", "{} a", "a {}", "a{}b", "a {} b")
_SAMPLED_TOKENS = 1000
_PLAIN_ADDED_TOKENS = 3
_LONGEST_RUN = 32
_SHOWN_IDS = 12


def describe_difference(own: Internals, rival: spec.Spec) -> str | None:
    """A note with an example. None if the two are described alike, or agree on every probe."""
    if _same_model(own.spec.model, rival.model) and _steps(own.spec) == _steps(rival):
        return None
    try:
        other = Internals(replace(rival, decoders=None))
    except TokwidgetError:
        # transformers cannot build it either.
        return None

    def differ(words: list[str]) -> bool:
        return _ids(own, " ".join(words)) != _ids(other, " ".join(words))

    words = next(filter(differ, _probes(own, rival)), None)
    if words is None:
        return None
    while len(words) > 1:
        middle = len(words) // 2
        if not (half := next(filter(differ, (words[:middle], words[middle:])), None)):
            break
        words = half
    text = " ".join(words)
    return (
        f"transformers' AutoTokenizer gives other ids for some texts: {text!r} is "
        f"{_shown(_ids(own, text))} here, and {_shown(_ids(other, text))} there. "
        "Load with `as_transformers=True` to get its ids."
    )


def _same_model(own: spec.Model, other: spec.Model) -> bool:
    return type(own) is type(other) and all(
        a is b or (np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b)
        for a, b in zip(vars(own).values(), vars(other).values(), strict=True)
    )


def _steps(tokenizer: spec.Spec) -> tuple[object, ...]:
    """All but the model that decides the ids of one text."""
    templates = [step for step in tokenizer.post_processors if isinstance(step, spec.Template)]
    layouts = [[getattr(part, "id", None) for part in step.single] for step in templates]
    return (
        _matched(tokenizer),
        tokenizer.normalizers,
        tokenizer.pre_tokenizers,
        [layout for layout in layouts if layout != [None]],
    )


def _matched(tokenizer: spec.Spec) -> set[spec.AddedToken]:
    return {replace(token, special=False) for token in tokenizer.added_tokens if token.matched}


def _probes(own: Internals, rival: spec.Spec) -> Iterator[list[str]]:
    """Lists of words to join with spaces. Many at once take less time than one by one."""
    yield from ([text] for text in _TEXTS)
    disputed = sorted(_matched(own.spec) ^ _matched(rival), key=lambda token: token.id)
    for token in (*own.spec.added_tokens[:_PLAIN_ADDED_TOKENS], *disputed[:_SAMPLED_TOKENS]):
        yield from ([form.format(token.content)] for form in _AROUND_TOKEN)
    # A small vocabulary shows a difference only on its own words.
    tokens = own.vocabulary.tokens
    sampled = filter(None, tokens[:: len(tokens) // _SAMPLED_TOKENS + 1])
    words = [own.decoder([token], ()).strip()[:20] for token in sampled]
    for variants in (words, [word.upper() for word in words], [word * 2 for word in words]):
        yield from (variants[start : start + 50] for start in range(0, len(variants), 50))
    # Paths through a run tie, so there the last bit of a Unigram score decides.
    for char in string.punctuation + string.digits + string.ascii_letters:
        yield [char * length for length in range(2, _LONGEST_RUN)]


def _ids(parts: Internals, text: str) -> list[int] | None:
    try:
        return parts.finish(parts.pipeline.cut(text)).ids
    except TokwidgetError:
        return None


def _shown(ids: list[int] | None) -> str:
    if ids is None:
        return "an error"
    return f"[{', '.join(map(str, ids[:_SHOWN_IDS]))}{', …' * (len(ids) > _SHOWN_IDS)}]"
