"""Proves that a pattern splits a text in every context, as `\\w+|\\W` splits `a.`.

The scan is followed over the text from every state that it could be in. Where the text alone does
not decide, both ways are followed. So "no" is a proof, and "yes" means only that there is none.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.split import DISCARD, GAP, JOIN, MATCH
from tokwidget.patterns import Dfa

# State 0 ends a match, so it is free to stand for being between matches.
_IN_GAP = 0
# Stands for a character of any class.
_ANY = None

Kinds = Sequence[int | None]


class PatternProofs:
    def __init__(self, dfa: Dfa, rules: NDArray[np.uint8]) -> None:
        """`rules` says what happens at a segment's end, as for `split_segments`."""
        self._dfa, self._rules = dfa, rules.tolist()
        self._transitions, self._accepts = dfa.transitions.tolist(), dfa.accepts.tolist()

    def may_keep(self, text: str, *, before: bool = False, after: bool = False) -> bool:
        """Whether `text` can lie in one pre-token; with `before` or `after`, beside more text."""
        kinds = [_ANY] * before + [int(self._dfa.classes[ord(c)]) for c in text] + [_ANY] * after
        anywhere = range(1, len(self._transitions))
        states = {*self._moves(anywhere, kinds[0]), *self._openings(kinds, 0)}
        for at in range(1, len(kinds)):
            states = {state for state in states if self._is_kept(state)}
            ending = {self._segment(s) for s in states if self._may_end(s, kinds[at])}
            joined = (
                state
                for state in self._openings(kinds, at)
                if any(self._rules[last][self._segment(state)] == JOIN for last in ending)
            )
            states = {*self._moves(states, kinds[at]), *joined}
        return any(map(self._is_kept, states))

    def always_matched(self) -> NDArray[np.bool_]:
        """By code point: the character is inside a match wherever it stands."""
        dfa = self._dfa
        always_accepts = np.logical_and.reduce(dfa.accepts, axis=1)
        return np.logical_and.reduce(always_accepts[dfa.transitions[dfa.starts]])[dfa.classes]

    def _openings(self, kinds: Kinds, at: int) -> Iterator[int]:
        """The states after the character at `at`, if a new segment begins with it."""
        previous = kinds[at - 1] if at else _ANY
        starts = set(
            self._dfa.starts.tolist() if previous is None else [self._dfa.starts[previous]]
        )
        yield from self._moves(starts, kinds[at])
        if not all(self._must_match(start, kinds[at:]) for start in starts):
            yield _IN_GAP

    def _must_match(self, state: int, kinds: Kinds) -> bool:
        for kind, following in zip(kinds, [*kinds[1:], _ANY], strict=True):
            if kind is None or not (state := self._transitions[state][kind]):
                return False
            accepts = self._accepts[state]
            if all(accepts) if following is None else accepts[following]:
                return True
        return False

    def _moves(self, states: range | set[int], kind: int | None) -> set[int]:
        rows = (self._transitions[state] for state in states)
        return {to for row in rows for to in (row if kind is None else [row[kind]]) if to}

    def _may_end(self, state: int, kind: int | None) -> bool:
        return state == _IN_GAP or kind is None or self._accepts[state][kind]

    def _is_kept(self, state: int) -> bool:
        return self._rules[self._segment(state)][MATCH] != DISCARD

    @staticmethod
    def _segment(state: int) -> int:
        return GAP if state == _IN_GAP else MATCH
