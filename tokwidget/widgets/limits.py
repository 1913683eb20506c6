"""How much text a view takes, and how much of it is drawn at once."""

from tokwidget.errors import TokwidgetError

MAX_CHARACTERS = 200_000
WINDOW = 3_000


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise TokwidgetError(
            f"The text has {len(text):,} characters, and a view takes at most "
            f"{MAX_CHARACTERS:,}. Pass a part of it, or use tw.stats."
        )
