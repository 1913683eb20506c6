"""The pieces without which WordPiece, which never backtracks, would newly lose a word.

With `ab`, `##bc` and `##cx` but no `##x`, the word `abcx` is `ab ##cx`. Without `ab` it starts as
`a ##bc`, and is stuck. A piece that can end too early inside another, as `##bc` does, is a trap.
Only a word that has left its old cut meets one, so every piece that steps over a trap must stay.
"""

from collections.abc import Set

from tokwidget import spec


def guarding_ids(model: spec.WordPiece, kept_ids: Set[int]) -> list[int]:
    """What must stay besides `kept_ids`, which has the essential pieces."""
    prefix = model.continuing_subword_prefix
    stems = {token: token.removeprefix(prefix) for token in model.vocab}
    inner = {token: stem for token, stem in stems.items() if token.startswith(prefix)}
    kept = {token for token, token_id in model.vocab.items() if token_id in kept_ids}
    # By piece: the last place inside it at which a cut is dangerous.
    places = {
        token: max((at for at, char in enumerate(stem) if prefix + char not in inner), default=0)
        for token, stem in inner.items()
    }
    traps: set[str] = set()
    while True:
        starts = {inner[t][:end] for t in inner for end in range(1, places.get(t, 0) + 1)}
        found = {inner[t] for t in kept & inner.keys() if _ends_with_any(inner[t], starts)} - traps
        if not found:
            return sorted({model.vocab[token] for token in kept} - kept_ids)
        traps |= found
        trap_starts = {trap[:end] for trap in found for end in range(1, len(trap))}
        for token, stem in stems.items():
            for at in range(1, len(stem)):
                parts = (stem[at:end] for end in range(at + 2, len(stem) + 1))
                if stem[at:] in trap_starts or not found.isdisjoint(parts):
                    kept.add(token)
                    places[token] = max(places.get(token, 0), at)


def _ends_with_any(stem: str, endings: Set[str]) -> bool:
    return any(stem[at:] in endings for at in range(1, len(stem)))
