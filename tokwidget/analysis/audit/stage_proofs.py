"""Proves that a token's text never reaches the model.

The text is followed backwards. Each stage gives the forms from which it could have made it. If none
is left, that stage is the cause. A stage that could have made it in unknown ways ends the
search, and then nothing is claimed. For `##!`, which needs a character before it:

>>> import tokwidget as tw
>>> proofs = StageProofs(tw.load("protein-wordpiece"))
>>> proofs.before_model(Form("!", before=True))
'the pre-tokenizer always splits it: BertPreTokenizer turns “a!” into “a” “!”'
"""

import codecs
from functools import cached_property
from itertools import accumulate, pairwise, product
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec, unicode
from tokwidget.analysis.audit.pattern_proofs import PatternProofs
from tokwidget.pipeline.alphabet import to_bytes
from tokwidget.pipeline.steps.pre_tokenizers import SplitMatches
from tokwidget.pipeline.steps.stages import normalizer_stage, run_stages
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import quoted, sequence

NEVER_IN_UTF8 = frozenset({0xC0, 0xC1, *range(0xF5, 0x100)})
INVALID_BYTES = "no text has these bytes: they are invalid in UTF-8"

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
# Each marker may have been a space, or a marker already.
_MOST_MARKERS = 6

# A flag per code point.
Characters = NDArray[np.bool_]

_CODE_POINTS = 0x110000
_SURROGATES = slice(0xD800, 0xE000)
_LONGER_IN_UTF8_FROM = (0, 0x80, 0x800, 0x10000)


class Form(NamedTuple):
    """Text inside one pre-token. `before` and `after` say that there is more on that side."""

    text: str
    before: bool = False
    after: bool = False


# The forms that a stage could have made a form from. None if they cannot be listed.
Sources = set[Form] | None


class StageProofs:
    def __init__(self, tok: Tokenizer) -> None:
        parts = internals(tok)
        self._spec = parts.spec
        self._stages, self._spellings = parts.pipeline.stages, parts.pipeline.added_spellings
        self._patterns: dict[int, list[PatternProofs]] = {}

    def before_model(self, form: Form) -> str | None:
        """Why the model never gets `form`, if that can be shown."""
        return self._before(len(self._stages), self._padded(form))

    def before_matching(self, spelling: str) -> str | None:
        """The same for a normalized added token, which is looked for after the normalizers."""
        return self._before(len(self._spec.normalizers) + 1, Form(spelling))

    def _before(self, end: int, form: Form) -> str | None:
        forms = {form}
        for at, stage in reversed(list(enumerate(self._stages[:end]))):
            if stage.role == "normalizer" and all(self._removed(f, at) for f in forms):
                return self._removal(min(forms), at)
            sources: set[Form] = set()
            for each in forms:
                found = self._sources(at, each)
                if found is None or not all(source.text for source in found):
                    return None
                sources |= found
            if not sources:
                return self._cause(at, max(forms, key=_by_length))
            forms = sources
        return None

    def _sources(self, at: int, form: Form) -> Sources:
        component = self._stages[at].component
        match component:
            case None:
                return set() if self._added_inside(at, form) else {form}
            case spec.ByteLevel(add_prefix_space):
                plain = _unspelled(form)
                if plain is None or (plain.text and not self._may_keep(at, plain)):
                    return set()
                return _unprefixed({plain}, " " * add_prefix_space)
            case spec.Metaspace(marker, scheme):
                forms = _unmarked(form, " ", marker) if self._may_keep(at, form) else set()
                return _unprefixed(forms, marker * (scheme != "never"))
            case spec.PrefixSpace():
                return _unprefixed({form}, " ")
            case spec.Prepend(prefix):
                return _unprefixed({form}, prefix)
            case spec.Replace(spec.Pattern(old, "literal"), new) if len(old) == len(new) == 1:
                return _unmarked(form, old, new)
            case spec.Replace(_, content) if content and set(content).isdisjoint(form.text):
                return {Form(form.text)} if self._may_keep(at, Form(form.text)) else set()
            case spec.NormalForm():
                # Any part of a normalized text is normalized.
                return None if self._output(at, form.text) == [form.text] else set()
            case spec.BertNormalizer():
                pairs = (pair for pair in pairwise(form.text) if " " not in pair)
                return set() if any(self._is_padded(at, c) for p in pairs for c in p) else None
            case spec.FixedLength(length):
                return {form} if len(form.text) + form.before + form.after <= length else set()
            case spec.UnicodeScripts():
                scripts = {unicode.pretokenizer_scripts()[ord(c)] for c in form.text} - {0}
                return {form} if len(scripts) < 2 else set()
        if any(step.rewrites for step in self._stages[at].steps):
            return None
        return {form} if self._may_keep(at, form) else set()

    def _may_keep(self, at: int, form: Form) -> bool:
        if at not in self._patterns:
            stage = self._stages[at]
            steps = stage.steps
            if isinstance(stage.component, spec.Replace):
                steps = [SplitMatches(stage.component.pattern, "Removed")]
            splits = (step for step in steps if isinstance(step, SplitMatches))
            self._patterns[at] = [
                PatternProofs(split.dfa, split.rules) for split in splits if split.dfa
            ]
        text, before, after = form
        return all(cuts.may_keep(text, before=before, after=after) for cuts in self._patterns[at])

    def _added_inside(self, at: int, form: Form) -> str | None:
        """The first stage looks for the tokens that are not normalized; a second for the others."""
        tokens = [t for t in self._spec.added_tokens if t.matched and t.normalized == bool(at)]
        # A single_word token that is rejected inside a word still hides the tokens inside it.
        if any(token.single_word for token in tokens):
            return None
        spellings = (self._spellings[t.id] if t.normalized else t.content for t in tokens)
        return next(
            (spelling for spelling in spellings if spelling and spelling in form.text), None
        )

    def _padded(self, form: Form) -> Form:
        """If BertNormalizer puts a space before the first character, that is what precedes it."""
        last = len(self._spec.normalizers)
        is_last_change = not any(s.rewrites for t in self._stages[last + 1 :] for s in t.steps)
        is_bert = isinstance(self._stages[last].component, spec.BertNormalizer)
        if form.before and is_bert and is_last_change and self._is_padded(last, form.text[0]):
            return Form(" " + form.text, after=form.after)
        return form

    def _is_padded(self, at: int, character: str) -> bool:
        return self._output(at, character) == [f" {character} "]

    @cached_property
    def _characters(self) -> list[Characters]:
        return _characters_after(list(self._spec.normalizers))

    def _removed(self, form: Form, at: int) -> str | None:
        """A character of `form` that never leaves the normalizer at `at`. The first is at 1."""
        return next((c for c in form.text if not self._characters[at - 1][ord(c)]), None)

    def _removal(self, form: Form, at: int) -> str:
        character = Form(self._removed(form, at) or "")
        while at > 1 and self._removed(character, at - 1):
            at -= 1
        return self._cause(at, character)

    def _cause(self, at: int, form: Form) -> str:
        stage = self._stages[at]
        if stage.component is None:
            token = quoted(self._added_inside(at, form) or "")
            return f"the added token {token} is always cut out of it"
        if isinstance(stage.component, spec.ByteLevel):
            plain = _unspelled(form)
            if plain is None and to_bytes(form.text) is not None:
                return INVALID_BYTES
            form = plain or form
        probe = "a" * form.before + form.text + "a" * form.after
        results = self._output(at, probe)
        if stage.role == "normalizer":
            cause = "the normalizer removes it"
        else:
            cause = f"the pre-tokenizer {'always splits' if len(results) > 1 else 'removes'} it"
        result = sequence(results)
        if [normalize("NFC", text) for text in results] == [normalize("NFC", probe)]:
            result += ", which only looks the same"
        return f"{cause}: {stage.name} turns {quoted(probe)} into {result}"

    def _output(self, at: int, text: str) -> list[str]:
        block = run_stages([self._stages[at]], Batch.from_strings([text]))
        return list(filter(None, block.spell(block.starts, block.ends)))


def _by_length(form: Form) -> tuple[int, Form]:
    return len(form.text), form


def _whole_characters(fragment: bytes) -> str | None:
    """The characters between a fragment's partial ends, or None if no UTF-8 text contains it."""
    body = fragment.lstrip(_CONTINUATION_BYTES)
    if len(fragment) - len(body) > 3 or not NEVER_IN_UTF8.isdisjoint(body):
        return None
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(body)
    except UnicodeDecodeError:
        return None


def _unspelled(form: Form) -> Form | None:
    """From ByteLevel's alphabet to text, or None if no text is spelled so."""
    data = to_bytes(form.text)
    text = None if data is None else _whole_characters(data)
    return None if text is None else form._replace(text=text)


def _unmarked(form: Form, old: str, new: str) -> Sources:
    """The forms that give `form` when each `old` is replaced by `new`."""
    if old != new and old in form.text:
        return set()
    if form.text.count(new) > _MOST_MARKERS:
        return None
    choices = ({old, new} if character == new else character for character in form.text)
    return {form._replace(text="".join(text)) for text in product(*choices)}


def _unprefixed(forms: Sources, prefix: str) -> Sources:
    """The forms that give these when `prefix` is put in front of the pre-token."""
    if forms is None or not prefix:
        return forms
    if any(form.text in prefix for form in forms):
        return None
    ends = [prefix[at:] for at in range(len(prefix) + 1)]
    return {Form(f.text.removeprefix(end), after=f.after) for f in forms for end in ends}


def _characters_after(normalizers: list[spec.Normalizer]) -> list[Characters]:
    """What each normalizer can output: never `A` after Lowercase. It errs towards more."""
    everything = np.ones(_CODE_POINTS, np.bool_)
    everything[_SURROGATES] = False
    return list(accumulate(normalizers, _leaving, initial=everything))[1:]


def _leaving(entering: Characters, normalizer: spec.Normalizer) -> Characters:
    match normalizer:
        case spec.Strip():
            return entering
        case spec.Prepend(prefix):
            return entering | _of(prefix)
        case spec.Replace(pattern, content):
            split = SplitMatches(pattern)
            gone = (
                PatternProofs(split.dfa, split.rules).always_matched() if split.dfa else np.False_
            )
            return entering & ~gone | _of(content)
        case spec.NormalForm("NFC" | "NFKC" as form):
            decomposing = spec.NormalForm("NFD" if form == "NFC" else "NFKD")
            return _with_compositions(_one_by_one(entering, decomposing))
        case spec.Precompiled(blob):
            # A rule may take several characters. The trie's size comes first; replacements follow.
            replacements = blob[4 + int.from_bytes(blob[:4], "little") :].decode(errors="ignore")
            return _one_by_one(entering, normalizer) | _of(replacements.replace("\0", ""))
    return _one_by_one(entering, normalizer)


def _one_by_one(entering: Characters, normalizer: spec.Normalizer) -> Characters:
    codes = np.flatnonzero(entering)
    text = codes.astype("<u4").tobytes().decode("utf-32-le").encode()
    offsets = np.append(0, np.searchsorted(_LONGER_IN_UTF8_FROM, codes, "right").cumsum())
    batch = Batch(np.frombuffer(text, np.uint8), offsets.astype(np.int32))
    return _of(run_stages([normalizer_stage(normalizer)], batch).text.tobytes().decode())


def _with_compositions(characters: Characters) -> Characters:
    first, second, composed = unicode.compositions().T
    while (new := characters[first] & characters[second] & ~characters[composed]).any():
        characters[composed[new]] = True
    return characters


def _of(text: str) -> Characters:
    characters = np.zeros(_CODE_POINTS, np.bool_)
    characters[np.frombuffer(text.encode("utf-32-le"), np.uint32)] = True
    return characters
