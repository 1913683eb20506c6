"""`Stats.plot`: a dot for each group and tokenizer, with its interval."""

from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.intervals import Floats
from tokwidget.errors import TokwidgetError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXIS_LABELS = {
    "fertility": "Fertility (tokens per word)",
    "chars_per_token": "Characters per token",
    "bytes_per_token": "Bytes per token",
    "lost_rate": "Characters lost",
    "premium": "Premium (tokens relative to {reference})",
    "relative_tokens": "Tokens relative to {first}",
}
# After Okabe and Ito: colours that the colour-blind tell apart. In grey, the shapes do that.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#A87400", "#56B4E9")
_SHAPES = "os^Dv>P<Xp"
# A smaller loss is a few stray characters.
_MARKED_LOSS = 0.0001
_MOST_GROUPS = 250
# More groups are ranked by their values. Fewer stay in the corpus's order.
_MOST_UNRANKED = 8
_LONGEST_LABEL = 36
# In inches: the text width of a paper, and the height of the rows that still fits on its page.
_WIDTH, _PAGE_HEIGHT = 6.3, 8.2
_POINTS = 8.5


def plot_measure(measured: Measurements, measure: str, ax: "Axes | None") -> "Axes":
    _check(measured, measure)
    try:
        from matplotlib import pyplot
    except ImportError:
        raise TokwidgetError("plot needs matplotlib: pip install 'tokwidget[plot]'.") from None

    names = list(measured.tokenizers)
    found = [measured.intervals(name, 0.95) for name in names]
    shown = slice(1, None) if measured.labels else slice(1)
    # By tokenizer and group. The first has its value, low and high between those.
    figures = np.array([own[measure][:, shown] for own in found])
    is_lossy = np.array([own["lost_rate"][0, shown] >= _MARKED_LOSS for own in found])
    is_lossy &= (measure != "lost_rate") & ~np.isnan(figures[:, 0])
    labels = list(map(_label, measured.labels or names))
    if not measured.labels:
        # The tokenizers are the rows of one series.
        figures, is_lossy = figures.T, is_lossy.T
    elif len(labels) > _MOST_UNRANKED:
        order = np.argsort(_typical(figures[:, 0]), kind="stable")
        figures, is_lossy = figures[..., order], is_lossy[:, order]
        labels = [labels[at] for at in order]

    if ax is None:
        row_height = max(min(0.16 + 0.07 * len(figures), _PAGE_HEIGHT / len(labels)), 0.16)
        size = _WIDTH, 0.95 + row_height * len(labels)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    fonts = _fonts_for("".join([*labels, *names]))
    _draw_rows(ax, labels, fonts)
    handles = _draw_series(ax, figures, is_lossy)
    reference = "" if measured.reference is None else _label(measured.labels[measured.reference])
    title = _AXIS_LABELS[measure].format(reference=reference, first=_label(names[0]))
    _draw_scale(ax, measure, title, figures)
    ax.xaxis.label.set_fontfamily(fonts)
    entries = list(zip(handles, map(_label, names), strict=True)) if measured.labels else []
    _draw_legend(ax, entries, fonts, has_loss=bool(is_lossy.any()))
    return ax


def _check(measured: Measurements, measure: str) -> None:
    if not isinstance(measure, str) or measure not in _AXIS_LABELS:
        raise TokwidgetError(f"The measure is one of {', '.join(_AXIS_LABELS)}, not {measure!r}.")
    if not any(size["documents"].any() for size in measured.sizes.values()):
        raise TokwidgetError("The corpus has no documents, so there is nothing to plot.")
    if measure == "premium" and measured.reference is None:
        raise TokwidgetError("premium needs reference= in tw.stats, the group to compare with.")
    if measure == "premium" and measured.pairing and measured.pairing.is_paired.sum() < 2:
        raise TokwidgetError(
            "No group is a translation of the reference, so none has a premium. "
            "Plot bytes_per_token, which compares any groups."
        )
    if len(measured.labels) > _MOST_GROUPS:
        raise TokwidgetError(
            f"A plot has room for {_MOST_GROUPS} groups, not {len(measured.labels):,}. "
            "Measure fewer, or draw some rows of stats.intervals()."
        )


def _label(label: Hashable) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    text = " ".join(" / ".join("(missing)" if p is None else str(p) for p in parts).split())
    half = _LONGEST_LABEL // 2
    # Names that are alike differ at their start or their end.
    text = text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
    # matplotlib would typeset what stands between two dollar signs.
    return text.replace("$", r"\$")


def _typical(values: Floats) -> Floats:
    """By group, the mean over the tokenizers. A group without any value comes last."""
    known = np.sum(~np.isnan(values), 0)
    return np.where(known, np.nansum(values, 0) / np.maximum(known, 1), np.inf)


def _fonts_for(text: str) -> list[str]:
    """The usual families, then installed ones for what those lack, such as Chinese."""
    from matplotlib import font_manager, ft2font, rcParams

    families = list(rcParams["font.family"])
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = set(map(ord, text)) - usual.get_charmap().keys()
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        # The Last Resort font has a box for every character.
        if lacking and font.weight == 400 and "Last Resort" not in font.name:
            with suppress(OSError, RuntimeError):
                if held := set(filter(ft2font.FT2Font(font.fname).get_char_index, lacking)):
                    families.append(font.name)
                    lacking -= held
    return families


def _draw_rows(ax: "Axes", labels: list[str], fonts: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, fontfamily=fonts)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    for row in range(0, len(labels), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
    ax.tick_params(labelsize=_POINTS)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)


def _draw_series(ax: "Axes", figures: Floats, is_lossy: Any) -> list[Any]:
    """Each has its own line within a row. Gives their handles for the legend."""
    series, rows = is_lossy.shape
    row_points = 72 * ax.bbox.height / ax.figure.dpi / rows
    size = np.clip(1.6 * row_points / series, 3.4, 5)
    handles = []
    for number, ((values, lows, highs), lossy) in enumerate(zip(figures, is_lossy, strict=True)):
        places = np.arange(rows) + 0.8 * ((number + 0.5) / series - 0.5)
        colour, shape = _COLOURS[number % len(_COLOURS)], _SHAPES[number % len(_SHAPES)]
        ax.hlines(places, lows, highs, colour, linewidth=0.9)
        style: dict[str, Any] = {"color": colour, "markersize": size, "markeredgewidth": 0.7}
        handles += ax.plot(values[~lossy], places[~lossy], shape, clip_on=False, **style)
        ax.plot(values[lossy], places[lossy], shape, markerfacecolor="white", **style)
    return handles


def _draw_scale(ax: "Axes", measure: str, title: str, figures: Floats) -> None:
    from matplotlib import ticker

    values = figures[:, 0][~np.isnan(figures[:, 0])]
    if measure == "lost_rate":
        ax.xaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))
        if not values.any():
            ax.set_xlim(-0.0005, 0.01)
    elif len(values) and 0 < 8 * values.min() < values.max():
        ax.set_xscale("log")
        is_wide = values.max() > 1000 * values.min()
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=[1] if is_wide else [1, 2, 5]))
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
        title += ", log scale"
    if measure in ("premium", "relative_tokens"):
        ax.axvline(1, color="0.4", linewidth=0.7, zorder=1)
    if not np.isnan(figures[:, 1]).all():
        title += ", with 95% intervals"
    ax.set_xlabel(title, fontsize=_POINTS + 0.5)
    ax.grid(axis="x", color="0.85", linewidth=0.5)
    ax.set_axisbelow(True)


def _draw_legend(
    ax: "Axes", entries: list[tuple[Any, str]], fonts: list[str], *, has_loss: bool
) -> None:
    from matplotlib.lines import Line2D

    if has_loss:
        hollow = Line2D([], [], color="0.3", marker="o", mfc="white", mew=0.7, ms=4, linestyle="")
        entries = [*entries, (hollow, "hollow: loses text")]
    if not entries:
        return
    handles, names = zip(*entries, strict=True)
    # As few rows as fit above the axes.
    for rows in range(1, len(names) + 1):
        legend = ax.legend(
            handles,
            names,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=-(-len(names) // rows),
            prop={"family": fonts, "size": _POINTS},
            markerscale=1.25,
            frameon=False,
            borderaxespad=0.1,
            handletextpad=0.1,
            columnspacing=1,
        )
        if legend.get_window_extent().width <= ax.bbox.width:
            break
