"""Finds short texts to which two tokenizers give other ids, such as a folder's two readings."""

import operator
import string
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, compress, islice, pairwise
from typing import Any

import numpy as np

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.formats.classes.catalog import RELEASE
from tokwidget.formats.vocab import find_ids
from tokwidget.pipeline.models.unigram import UnigramModel
from tokwidget.tokenizer.internal import Internals

# Model-written. The plainest come first, since a note at loading shows the first that differs.
# fmt: off
HARD_CASES = (
    # Spaces
    "a", " a", "a ", "a b", "a  b", "  a", " ", "a\nb", "a\n\nb", "a \n b", "a\tb", "\n", "",
    "a  1", "  ", "a   b", "a  ", "\t", "\t\ta", "a \t b", "\na", "a\n", "a\r\nb", "a \nb", "a\n b",
    " \n \n", ".\n\n", "\n/",
    # Words
    "A", "Hello, world!", "The cat sat.", "built-in", "it's", "IT'S", "don't", "we'll", "I'VE",
    "l'été", "it’s", "camelCase", "HTTPServer", "snake_case", "a.b(c)", "x = y[0];", "U.S.A.",
    "...", "?!", "--", " ~/a", "$x^2$", "a+b<=c", "`code`", '"a"', "“a”", "``a''", "a|b", "#tag",
    "##a", "https://example.com/a?b=1", "</div>", "<0x41>", "a</w>", "Ġa", "▁", "▁a", "a▁▁b",
    # Digits
    "0", "12", "123", "1234", "12345", "1234567890", " 2024", "a1", "1a", "3.14", "-1", "1,000",
    "$5", "10%", "x²", "½", "Ⅷ", "１２３４", "٢٠٢٤", "२०२४", "๒๕๖๗", "三千",
    # Marks, case and compatibility forms
    "café", "cafe\u0301", "É", "\u0301", " \u0301", "a\u0323\u0302", "a\u0302\u0323", "Å", "\u212b",
    "İ", "ı", "ß", "ẞ", "ΟΔΟΣ", "ǅ", "ﬁ", "ｆｕｌｌ", "ｶﾞ", "…", "™", "㎏",
    # Scripts
    "Привет, мир", "Καλημέρα", "Tiếng Việt", "Größe", "Բարեւ", "გამარჯობა", "שָׁלוֹם", "ሰላም",
    "مَرْحَبًا بك", "می\u200cروم", "नमस्ते दुनिया", "ज़रूर", "বাংলা ভাষা", "வணக்கம்", "తెలుగు",
    "ආයුබෝවන්", "สวัสดีครับ", "ສະບາຍດີ", "សួស្តី", "မင်္ဂလာပါ", "བོད་སྐད", "안녕하세요",
    "\u1112\u1161\u11ab", "你好，世界。", "中文abc", "これはテストです", "か\u3099",
    "🙂", "👍🏽", "👩\u200d💻", "❤\ufe0f", "🇯🇵", "𝐀", "𠮷",
    # Invisible and unassigned characters
    "a\u00a0b", "a\u3000b", "a\u2003 b", "a\u2028b", "a\x85b", "a\x0bb", "a\x1cb", "co\u00adop",
    "\ufeffa", "a\u200bb", "a\u200cb", "a\u200db", "a\0b", "a\x7fb", "\ufffd", "\ue000", "\u0378",
    "\U0010ffff" * 2,
    # Long runs
    " " * 40 + "a", "\n" * 40, "\t" * 20, "a" * 101, "a" + " " * 600 + "b", "ab" * 300,
)
# fmt: on
_CONTEXTS = ("{}", "{}a", "{} a", "a {}", "a{}b", "a {} b", "{0}{0}", "\n{}\n")
# Every character up to the ideographs, and some for each first byte of the later ones.
_CODE_POINTS = (*range(0x3400), *range(0x3400, 0xD800, 61), *range(0xE000, 0x110000, 251))
# A first byte for a character with this many continuation bytes.
_FIRST_BYTES = (b"", b"\xc3", b"\xe4", b"\xf1")
_TO_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_RUN_CHARACTERS = string.punctuation + string.digits + string.ascii_letters
_TIE_PREFIXES = 5000
_TIES_PER_RUN = 10


def all_probes(a: Internals, b: Internals) -> Iterator[list[str]]:
    """Every probe for two tokenizers, in sets of one kind."""
    yield list(HARD_CASES)
    yield around_added_tokens([*a.spec.added_tokens, *b.spec.added_tokens])
    yield [f"a{chr(point)}1 {chr(point)}" for point in _CODE_POINTS]
    tokens = list(dict.fromkeys([*token_texts(a), *token_texts(b)]))
    yield tokens
    # Pairs show the order of the merges, and the tokens that only continue a word.
    yield [left + right.lstrip(" ") for left, right in pairwise(tokens)]
    yield [word for words in tied_words(a.spec.model) for word in words]


def around_added_tokens(tokens: Iterable[spec.AddedToken]) -> list[str]:
    """Each token in several contexts. A normalized `[MASK]` is also tried as `[mask]`."""
    spellings = []
    for token in tokens:
        spellings.append(text := token.content)
        if token.normalized:
            spellings += [text.swapcase(), text.translate(_TO_FULL_WIDTH)]
    return [context.format(text) for context in _CONTEXTS for text in dict.fromkeys(spellings)]


def token_texts(parts: Internals, step: int = 1) -> Iterator[str]:
    """The text of every `step`th token. A partial character gets the bytes that it lacks."""
    vocabulary = parts.vocabulary
    sample = map(vocabulary.token_bytes, range(0, len(vocabulary.tokens), step))
    for data in vocabulary.all_bytes if step == 1 else sample:
        try:
            yield data.decode()
        except UnicodeDecodeError:
            stray = len(data) - len(data.lstrip(bytes(range(0x80, 0xC0))))
            yield (_FIRST_BYTES[min(stray, 3)] + data + b"\xa0" * 3).decode(errors="ignore")


def tied_words(model: spec.Model) -> Iterator[list[str]]:
    """Words that Unigram can end in `x` `xx` or in `xx` `x`, for each such pair of pieces.

    The two paths have the same score but for rounding, so the last bit of a score decides.
    """
    if not isinstance(model, spec.Unigram):
        return
    runs = find_ids(model, [char * size for char in _RUN_CHARACTERS for size in range(1, 5)])
    starts = [i for i, piece in enumerate(model.pieces[:_TIE_PREFIXES]) if piece.startswith("▁")]
    before = model.scores[starts]
    for (short, i), (long, j) in combinations(sorted(runs.items()), 2):
        if short[0] == long[0]:
            a, b = model.scores[i], model.scores[j]
            uneven = np.flatnonzero(before + a + b != before + b + a)[:_TIES_PER_RUN]
            if len(uneven):
                yield [model.pieces[starts[k]][1:] + short + long for k in uneven]


# The most characters that one round tries for one text.
_TRIAL_CHARS = 2**18

# It yields texts to try, gets those of them that still differ, and returns the shortest.
_Shrinker = Generator[list[str], set[str], str]


def shrink(texts: Iterable[str], differ: Callable[[Sequence[str]], Iterable[bool]]) -> list[str]:
    """Each text, shortened until deleting any one character would end the difference.

    All texts advance together, so that each round is one batch for the engine.

    >>> shrink(["a well-lit room"], lambda texts: ["-l" in text for text in texts])
    ['-l']
    """
    shrinkers = list(map(_shrink_one, texts))
    results = [""] * len(shrinkers)
    waiting: dict[int, list[str]] = {k: [] for k in range(len(shrinkers))}
    differing: set[str] | None = None
    while waiting:
        for k in list(waiting):
            try:
                waiting[k] = shrinkers[k].send(differing)  # type: ignore[arg-type]
            except StopIteration as stop:
                results[k] = stop.value
                del waiting[k]
        trials = list({trial for some in waiting.values() for trial in some})
        differing = set(compress(trials, differ(trials))) if trials else set()
    return results


def _shrink_one(text: str) -> _Shrinker:
    while True:
        shorter, candidates = None, _shorter_texts(text)
        # Few at first, since one of the first candidates usually still differs.
        count = 1 if len(text) > 64 else 8
        while shorter is None and (trials := list(islice(candidates, count))):
            differing = yield trials
            shorter = next((trial for trial in trials if trial in differing), None)
            count = max(min(4 * count, _TRIAL_CHARS // len(text)), 1)
        if shorter is None:
            return text
        text = shorter


def _shorter_texts(text: str) -> Iterator[str]:
    """Candidates, the shortest first: the start, each half, then ever smaller deletions."""
    length = len(text)
    if length > 512:
        yield text[:128]
    half = (length + 1) // 2
    if length > 2:
        yield from (text[start : start + half] for start in (0, length - half, length // 4))
    size = half
    while size:
        yield from (text[:start] + text[start + size :] for start in range(0, length, size))
        size //= 2


_SAMPLED_TOKENS = 1000
_PLAIN_ADDED_TOKENS = 3
_WORDS_PER_PROBE = 50
_SHOWN_CHARACTERS = 20
_SHOWN_IDS = 12


def describe_difference(own: Internals, auto: spec.Spec, advice: str) -> Finding | None:
    """A note with an example. None if the two are described alike, or agree on every probe."""
    changed = _changed_parts(own.spec, auto)
    if not changed:
        return None
    built, model = own.pipeline.model, None
    if changed == {"scores"} and isinstance(auto.model, spec.Unigram):
        assert isinstance(built, UnigramModel)
        model = built.rescored(auto.model)
    try:
        other = Internals(replace(auto, decoders=None), model)
    except TokwidgetError:
        # transformers cannot build it either.
        return None

    # Text by text, since the bulk encoder would have to be compiled for this alone.
    def differ(texts: Sequence[str]) -> list[bool]:
        return [_ids(own, text) != _ids(other, text) for text in texts]

    text = next((text for text in _sample(own, auto, changed) if differ([text])[0]), None)
    if text is None:
        return None
    if len(text) > _SHOWN_CHARACTERS:
        (text,) = shrink([text], differ)
    example = (
        f"{text!r} is {_shown(_ids(own, text))} here, and {_shown(_ids(other, text))} there. "
        + advice
    )
    if changed == {"scores"}:
        # Tied paths have the same tokens in another order, so no count is in doubt.
        return spec.note(
            "ties", f"AutoTokenizer of {RELEASE} breaks ties otherwise in rare texts: {example}"
        )
    return spec.note(
        "auto_tokenizer", f"AutoTokenizer of {RELEASE} gives other ids for some texts: {example}"
    )


def _changed_parts(own: spec.Spec, auto: spec.Spec) -> set[str]:
    if type(own.model) is not type(auto.model) or _stages(own) != _stages(auto):
        return {"stages", "scores"}
    theirs = vars(auto.model)
    return {name for name, value in vars(own.model).items() if not _equal(value, theirs[name])}


def _equal(own: Any, other: Any) -> bool:
    same = np.array_equal if isinstance(own, np.ndarray) else operator.eq
    return own is other or bool(same(own, other))


def _stages(tokenizer: spec.Spec) -> tuple[object, ...]:
    """What decides the ids of one text, apart from the model."""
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


def _sample(own: Internals, auto: spec.Spec, changed: set[str]) -> Iterator[str]:
    """Few enough probes for every load. Words are joined, since each call has a fixed cost."""
    if changed != {"scores"}:
        yield from HARD_CASES
        disputed = sorted(_matched(own.spec) ^ _matched(auto), key=lambda token: token.id)
        for token in (*own.spec.added_tokens[:_PLAIN_ADDED_TOKENS], *disputed[:_SAMPLED_TOKENS]):
            yield from around_added_tokens([token])
        # A small vocabulary shows a difference only on its own words.
        step = len(own.vocabulary.tokens) // _SAMPLED_TOKENS + 1
        words = [text.strip()[:_SHOWN_CHARACTERS] for text in token_texts(own, step)]
        words += [*map(str.upper, words), *(word * 2 for word in words)]
        for start in range(0, len(words), _WORDS_PER_PROBE):
            yield " ".join(words[start : start + _WORDS_PER_PROBE])
    if "scores" in changed:
        yield from map(" ".join, tied_words(own.spec.model))


def _ids(parts: Internals, text: str) -> list[int] | None:
    try:
        return parts.finish(parts.pipeline.tokenize(text)).ids
    except TokwidgetError:
        return None


def _shown(ids: list[int] | None) -> str:
    if ids is None:
        return "an error"
    return f"[{', '.join(map(str, ids[:_SHOWN_IDS]))}{', …' * (len(ids) > _SHOWN_IDS)}]"
