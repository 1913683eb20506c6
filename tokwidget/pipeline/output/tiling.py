"""SentencePiece's offsets: a token ends where the next one starts, so none overlap."""

from tokwidget.pipeline.steps.stages import Stage, normalize


def tiled_ends(text: str, starts: list[int], last_end: int, stages: list[Stage]) -> list[int]:
    """The last token takes what follows it, up to a space that was stripped."""
    rest = list(set(text[last_end:]))
    between_letters = normalize(stages, [f"a{char}a" for char in rest])
    spaces = {char for char, form in zip(rest, between_letters, strict=True) if "▁" in form[1:-1]}
    end = next((k for k in range(last_end, len(text)) if text[k] in spaces), len(text))
    return [*starts[1:], end]
