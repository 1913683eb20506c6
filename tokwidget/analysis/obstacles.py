"""Why a token cannot be produced: the model never chooses it, or its text never gets there."""

from collections.abc import Callable
from unicodedata import normalize

from tokwidget import spec as specs
from tokwidget.analysis.wording import MAX_LISTED, quoted, stage_name
from tokwidget.pipeline.alphabet import BYTE_TO_CHAR
from tokwidget.pipeline.output.results import StageText
from tokwidget.tokenizer import Tokenizer, internals

# In no vocabulary, so that nothing merges with it.
_INERT = "\U0010fffe"
# A neighbour of each class that split patterns tell apart.
_NEIGHBOURS = ("a", "s", "A", "1", "12", ".", "'", " ", "\n", "\r", "中", "क", "\u0301")


def model_obstacles(tok: Tokenizer, ids: list[int]) -> dict[int, str]:
    """The tokens that the model passes over even when it is given just their characters.

    That holds in every context: no merge crosses the edges of a BPE token, and Unigram's best
    path is also the best between any two of its cuts.
    """
    model, spelling, tokens = (
        internals(tok).spec.model,
        internals(tok).vocabulary.spelling,
        internals(tok).vocabulary.tokens,
    )
    if not isinstance(model, specs.BPE | specs.Unigram):
        return {}
    suspects, words = [], []
    for id in ids:
        token = tokens[id] or ""
        if token and id not in internals(tok).vocabulary.added and not spelling.is_fallback(token):
            continues, stem, ends = spelling.affixes(token)
            suspects.append(id)
            # With `ignore_merges`, a word that is spelled as the stored form gives it at once.
            words += [
                _INERT * continues + stem + _INERT * (bool(spelling.suffix) and not ends),
                token,
            ]
    if not suspects:
        return {}
    encoded = internals(tok).pipeline.model.encode_words(words)
    produced, first = encoded.ids.tolist(), encoded.first.tolist()
    built = set(model.merges[:, 2].tolist()) if isinstance(model, specs.BPE) else set()
    causes = {}
    for index, id in enumerate(suspects):
        start, middle, end = first[2 * index : 2 * index + 3]
        if id in produced[start:end]:
            continue
        if isinstance(model, specs.Unigram):
            cause = (
                "it is marked as unused" if id in model.unmatched else "other pieces score higher"
            )
        else:
            cause = "an earlier merge wins" if id in built else "no merge builds it"
        instead = [
            tokens[other] or ""
            for other in produced[start:middle]
            if other >= 0
            and not (_INERT in words[2 * index] and other == internals(tok).pipeline.unk_id)
        ]
        causes[id] = f"{cause}: it comes out as {_sequence(instead)}"
    return causes


def stage_obstacle(tok: Tokenizer, id: int, text: str, letter: str) -> str | None:
    """The stage that keeps `text` from the model in every context, or None if one lets it through.

    `text` is that of token `id`; for a fragment, its whole characters. `letter` is a known one.
    """
    token, vocabulary = internals(tok).vocabulary.tokens[id] or "", internals(tok).vocabulary
    if not token:
        return "it is empty"
    if not text:
        return None
    if id in vocabulary.added:
        return f"it is not matched as an added token: it comes out as {_outcome(tok, text)}"
    if isinstance(model := internals(tok).spec.model, specs.WordPiece):
        limit = model.max_input_chars_per_word
        if len(vocabulary.spelling.affixes(token)[1]) > limit:
            return f"it is longer than WordPiece's limit of {limit} characters"

    target = _Target(tok, id, text)
    probe = letter * target.continues + target.text + letter * target.is_continued
    stages = internals(tok).pipeline.trace(probe, stages=True).stages
    if target.arrives(stages[-1]) or target.arrives(
        internals(tok).pipeline.trace(_crowd(target.text, letter), stages=True).stages[-1]
    ):
        return target.preferred()
    return _harm(stages, target.is_in, probe)


def character_obstacle(tok: Tokenizer, character: str, letter: str) -> str | None:
    """The normalizer that removes `character` everywhere, which spares following each token."""
    # ByteLevel only respells, and a space may live on as its marker.
    respells = any(isinstance(stage, specs.ByteLevel) for stage in internals(tok).spec.normalizers)
    if respells or character == " " or character in internals(tok).pipeline.normalize(character):
        return None
    if character in internals(tok).pipeline.normalize(_crowd(character, letter)):
        return None
    stages = internals(tok).pipeline.trace(character, stages=True).stages
    early = [stage for stage in stages if stage.role != "pre_tokenizer"]
    return _harm(early, lambda stage: any(character in p.text for p in stage.pieces), character)


def _crowd(text: str, letter: str) -> str:
    """`text` in many contexts, a line each."""
    return "\n".join(
        neighbour + text + right
        for neighbour in (letter, *_NEIGHBOURS)
        for right in (letter, neighbour)
    )


def _harm(stages: list[StageText], is_intact: Callable[[StageText], bool], probe: str) -> str:
    """What the stage after the last that leaves the token's text intact does to `probe`."""
    intact = [at for at, stage in enumerate(stages[:-1]) if is_intact(stage)]
    stage = stages[max(intact, default=-1) + 1]
    pieces = [piece.text for piece in stage.pieces]
    if stage.component is None:
        added = [piece.text for piece in stage.pieces if piece.added_id is not None]
        return f"the added token {_sequence(added[:1])} is always cut out of it"
    if stage.role == "normalizer":
        cause = "the normalizer removes it"
    else:
        cause = f"the pre-tokenizer {'always splits' if len(pieces) > 1 else 'removes'} it"
    result = _sequence(pieces)
    if [normalize("NFC", piece) for piece in pieces] == [normalize("NFC", probe)]:
        result += ", which only looks the same"
    return f"{cause}: {stage_name(stage)} turns {quoted(probe)} into {result}"


class _Target:
    """A token's text, and where in a word the model needs it."""

    def __init__(self, tok: Tokenizer, id: int, text: str) -> None:
        self._tok = tok
        self._spelling = spelling = internals(tok).vocabulary.spelling
        token = internals(tok).vocabulary.tokens[id] or ""
        self._is_fallback = spelling.is_fallback(token)
        self.continues, self._stem, ends = spelling.affixes(token)
        self.is_continued = bool(spelling.suffix) and not ends
        self.text = text.removesuffix(" ") if ends else text
        if self._is_fallback:
            self._stem, self.is_continued = text, False
        elif internals(tok).vocabulary.fragments[id]:
            self._stem = "".join(BYTE_TO_CHAR[byte] for byte in self.text.encode())
            self.continues = self.is_continued = False

    def arrives(self, last_stage: StageText) -> bool:
        return self._has(last_stage, self._stem)

    def is_in(self, stage: StageText) -> bool:
        forms = {self._stem, self.text}
        if (marker := self._spelling.space) and not self._is_fallback:
            # A later stage may put back the marker for a space that this one removed.
            forms |= {self.text.replace(" ", marker), self.text.removeprefix(" ") or " "}
        return any(self._has(stage, form) for form in forms)

    def _has(self, stage: StageText, form: str) -> bool:
        return any(
            form in piece.text[self.continues : len(piece.text) - self.is_continued]
            for piece in stage.pieces
            if piece.added_id is None
        )

    def preferred(self) -> str | None:
        """A fallback byte is not used for a character that has a token of its own."""
        plain = not (self._spelling.prefix or self._spelling.suffix)
        if self._is_fallback and plain and self.text in internals(self._tok).vocabulary.id_of:
            return f"no fallback is needed: {quoted(self.text)} has a token of its own"
        return None


def _outcome(tok: Tokenizer, text: str) -> str:
    return _sequence(internals(tok).pipeline.trace(text).tokens)


def _sequence(texts: list[str]) -> str:
    shown = " ".join(map(quoted, texts[:MAX_LISTED])) + " …" * (len(texts) > MAX_LISTED)
    return shown or "nothing"
