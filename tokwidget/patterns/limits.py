"""How large a pattern may be. The largest real ones use a few percent of each limit."""

# Past these a pattern is refused.
MAX_LENGTH = 100_000
MAX_NESTING = 64
MAX_REPEAT = 100_000
# Ranges of code points in all of a pattern's classes; \p{L} has about 700.
MAX_RANGES = 200_000
# The same on the slow path, with repeats written out and each literal character as one.
MAX_SLOW_RANGES = 50_000

# Past these it takes the slow path.
MAX_NFA_STATES = 20_000
MAX_DFA_STATES = 10_000
MAX_CLASSES = 2_000
MAX_TABLE_CELLS = 2_000_000
MAX_COMPILE_STEPS = 500_000

# The slow path gives up on a text after this long.
TIMEOUT_SECONDS = 2.0
TIMEOUT_SECONDS_PER_CHARACTER = 50e-6


class PatternError(Exception):
    """The pattern is invalid, or too large to use. The message is the cause alone."""


class NeedsBacktracking(Exception):
    """The pattern is valid but gets no DFA. The message says why."""
