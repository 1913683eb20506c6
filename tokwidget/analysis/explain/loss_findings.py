"""Findings on text that does not reach the model as it was written."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from tokwidget import spec as specs
from tokwidget.analysis.explain.explained import Explained
from tokwidget.analysis.repairs import (
    Repair,
    find_repair,
    stages_argument,
)
from tokwidget.analysis.stage_causes import (
    Change,
    changing_stages,
    dropping_stages,
    made_unknown,
    made_whitespace,
)
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.pipeline.output.results import Fate, MatchSteps, PreToken, Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import (
    MAX_QUOTED,
    common_start,
    composed,
    counted,
    is_mark,
    listed,
    named,
    quoted,
    stage_label,
    word_at,
    word_span,
)

_MAX_WORDS = 3
_MAX_STAGES = 3
# Of a longer text, only one word for each character is traced again to find a repair.
_MAX_TRACED = 2000
_NO_WARNING = "with no unknown token to warn you"
_ACCENT_STRIPPERS = (specs.StripAccents, specs.BertNormalizer)


def unknown(case: Explained) -> Iterator[Finding]:
    tok, text, trace = case[:3]
    parts = internals(tok)
    pre_tokens, model = trace.stages[-1].pre_tokens, parts.spec.model
    places = [
        (pre_tokens[word], span)
        for id, word, span in zip(trace.ids, trace.word_ids, trace.offsets, strict=True)
        if id == parts.pipeline.unk_id and pre_tokens[word].added_id is None
    ]
    name, token = type(model).__name__, quoted(parts.vocabulary.unknown_token or "")
    rewritten = made_unknown(tok, trace, (text[start:end] for _, (start, end) in places))
    yield from _made_unknown(case, rewritten, f"{name} puts the unknown {token} instead")
    places = [
        (pre_token, span) for pre_token, span in places if text[slice(*span)] not in rewritten
    ]
    if not places:
        return
    sources = [text[start:end] for _, (start, end) in places]
    takes_words = isinstance(model, specs.WordPiece | specs.WordLevel)
    if not takes_words or all(len(source) == 1 for source in sources):
        missing = sources if takes_words else "".join(sources)
        word = word_at(text, places[0][1][0])
        finding = (
            f"{name} has no token for {listed(missing)}, and puts the unknown {token} instead."
            f"{_advice(tok, word)}"
        )
        yield _repaired(case, "unknown", finding, sources)
        return
    words = dict(zip(sources, (pre_token for pre_token, _ in places), strict=True))
    findings = [
        f"{name} turns the whole word {named(source)} into the unknown {token}, "
        f"because {_why_unknown(tok, pre_token)}.{_advice(tok, source)}"
        for source, pre_token in islice(words.items(), _MAX_WORDS)
    ]
    if others := list(words)[_MAX_WORDS:]:
        findings.append(f"Also unknown to {name}: {listed(others)}.")
    # One call repairs them all.
    yield _repaired(case, "unknown", findings[0], sources)
    yield from (case.finding("unknown", "loss", finding) for finding in findings[1:])


def _repaired(
    case: Explained, kind: str, finding: str, sources: Iterable[str], *, changes: bool = False
) -> Finding:
    """The finding with the call after which the characters of `sources` are kept."""
    text, characters = case.text, set("".join(sources))
    words = dict.fromkeys(re.split("[ \t\r\n]", text))
    affected = [word for word in words if not characters.isdisjoint(word)]
    sample = text
    if len(text) > _MAX_TRACED:
        sample = " ".join(dict.fromkeys(_words_at(text, sorted(map(text.index, characters)))))
    repair = find_repair(case.tok, sample, characters, changes=changes)
    return case.finding(kind, "flaw" if kind == "changed" else "loss", finding, repair, affected)


def _made_unknown(case: Explained, rewritten: dict[str, Change], outcome: str) -> Iterator[Finding]:
    for source, (stage, result) in islice(rewritten.items(), 1):
        others = list(rewritten)[1:]
        finding = (
            f"The {stage_label(stage)} turns {named(source)}, which the vocabulary has, into "
            f"{named(result)}, which it lacks, so {outcome}."
        ) + f" The same goes for {listed(others)}." * bool(others)
        yield _repaired(case, "made_unknown", finding, rewritten, changes=True)


def _why_unknown(tok: Tokenizer, word: PreToken) -> str:
    model = internals(tok).spec.model
    if not isinstance(model, specs.WordPiece):
        return f"the vocabulary has no entry {quoted(word.text)}"
    steps = internals(tok).pipeline.model.steps(word.text)
    assert isinstance(steps, MatchSteps)
    if steps.too_long:
        limit = model.max_input_chars_per_word
        return f"it has {len(word.text):,} characters, and the limit is {limit:,}"
    start = steps.attempts[-1].start
    if start == 0:
        return f"the vocabulary has no {named(word.text[0])} to start it with"
    needed = model.continuing_subword_prefix + word.text[start]
    return f"the vocabulary has no {quoted(needed)} to follow {quoted(word.text[:start])}"


def _advice(tok: Tokenizer, source: str) -> str:
    """A respelling that the engine confirms to lose nothing, as a further sentence."""
    source = source.strip()[:MAX_QUOTED]
    respellings = {
        "The composed form (NFC) works": composed(source),
        "Spaced letters work": " ".join(source),
        "Lower case works": source.lower(),
        "Upper case works": source.upper(),
    }
    for advice, respelled in respellings.items():
        try:
            if respelled != source and not internals(tok).pipeline.trace(respelled).lost.any():
                return f" {advice}: {quoted(respelled)}."
        except TokwidgetError:
            continue
    return ""


def dropped(case: Explained) -> Iterator[Finding]:
    text, trace = case.text, case.trace
    for index, positions in islice(dropping_stages(text, trace).items(), _MAX_STAGES):
        characters = [text[position] for position in positions]
        if index == len(trace.stages):
            yield from _dropped_by_model(case, characters)
            continue
        stage, blanked = trace.stages[index], made_whitespace(trace, characters)
        others = [character for character in characters if character not in blanked]
        marks = _marks(others) if isinstance(stage.component, _ACCENT_STRIPPERS) else {}
        actions = [f"turned {listed(blanked)} into whitespace"] if blanked else []
        if marks:
            words = _words_at(text, [at for at in positions if text[at] in marks])
            stripped = listed("".join(marks.values()))
            actions.append(f"stripped the marks {stripped} from {listed(words)}")
        if deleted := [at for at in positions if text[at] not in marks and text[at] not in blanked]:
            actions.append(f"deleted {listed(_runs(text, deleted))}")
        finding = f"The {stage_label(stage)} {', and '.join(actions)}, {_NO_WARNING}."
        yield _repaired(case, "dropped", finding, characters)


def _dropped_by_model(case: Explained, characters: list[str]) -> Iterator[Finding]:
    parts = internals(case.tok)
    name = type(parts.spec.model).__name__
    rewritten = made_unknown(case.tok, case.trace, characters)
    yield from _made_unknown(case, rewritten, f"{name} drops it, {_NO_WARNING}")
    if others := [character for character in characters if character not in rewritten]:
        part = "a byte of " if parts.vocabulary.spelling.byte_level else ""
        finding = f"{name} has no token for {part}{listed(others)} and drops it, {_NO_WARNING}."
        yield _repaired(case, "dropped", finding, others)


def _marks(characters: list[str]) -> dict[str, str]:
    """The characters that are or contain combining marks, each with those marks."""
    return {
        character: marks
        for character in dict.fromkeys(characters)
        if (marks := "".join(filter(is_mark, unicodedata.normalize("NFKD", character))))
    }


def _runs(text: str, positions: list[int]) -> list[str]:
    runs = np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1)
    return [text[run[0] : run[-1] + 1] for run in runs]


def _words_at(text: str, positions: list[int]) -> Iterator[str]:
    end = 0
    for position in positions:
        if position >= end:
            start, end = word_span(text, position)
            yield text[start:end]


def not_composed(case: Explained) -> Iterator[Finding]:
    """Letters and their marks as separate characters, where the tokenizer minds the difference."""
    tok, text, trace = case[:3]
    whole = composed(text)
    if len(whole) >= len(text):
        return
    try:
        other = internals(tok).pipeline.trace(whole)
    except TokwidgetError:
        return
    if other.ids == trace.ids:
        return
    effect = f"takes {counted(len(other.ids), 'token')}, not {len(trace.ids):,}"
    if len(other.ids) == len(trace.ids):
        effect = "gets other ids"
    if trace.lost.any() and not other.lost.any():
        effect += ", and loses nothing"
    finding = (
        f"The text is not composed: {quoted(word_at(text, common_start(text, whole)))} has letters "
        f"and marks as separate characters. After unicodedata.normalize('NFC', text) it {effect}."
    )
    parts = internals(tok)
    composing = parts.with_stages(normalizers=(specs.NormalForm("NFC"), *parts.spec.normalizers))
    edits = {"normalizer": stages_argument(composing.spec, "normalizer")}
    yield case.finding("not_composed", "flaw", finding, Repair(edits, edited=composing))


def changed(case: Explained) -> Iterator[Finding]:
    tok, text, trace = case[:3]
    positions = np.flatnonzero((trace.fates == Fate.CHANGED) & ~trace.is_space).tolist()
    first = {text[position]: position for position in reversed(positions)}
    for index, own in islice(changing_stages(text, trace, first).items(), _MAX_STAGES):
        characters = sorted(own, key=first.__getitem__)
        example = _example(tok, text, trace, first[characters[0]])
        finding = f"The {stage_label(trace.stages[index])} changed {listed(characters)}{example}."
        yield _repaired(case, "changed", finding, characters, changes=True)


def _example(tok: Tokenizer, text: str, trace: Trace, position: int) -> str:
    """What the word at `position` turns into, as the end of a sentence."""
    start, end = word_span(text, position)
    tokens = zip(trace.ids, trace.offsets, trace.inserted, strict=True)
    ids = [
        id for id, span, inserted in tokens if start < span[1] and span[0] < end and not inserted
    ]
    if not ids or min(ids) < 0:
        return ""
    result = (
        b"".join(map(internals(tok).vocabulary.token_bytes, ids)).decode(errors="replace").strip()
    )
    word = text[start:end]
    alike = ", which looks alike but is composed differently" * (composed(word) == composed(result))
    return f": {quoted(word)} reaches the model as {quoted(result)}{alike * (word != result)}"
