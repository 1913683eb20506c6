"""`Stats.plot` draws the figures of `intervals`, and all its text fits."""

import itertools
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from resources import hub

pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def no_window():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def corpus(labels):
    """The first group loses nothing under `letters`."""
    rows = itertools.product(enumerate(labels), range(1, 13))
    texts = [(label, "a b " * size + "x" * at * size) for (at, label), size in rows]
    return pd.DataFrame(texts, columns=["lang", "text"])


def test_dots_and_lines_are_the_intervals_and_hollow_dots_lose_text(letters):
    stats = tw.stats(letters, corpus(["en", "fr", "de"]), by="lang", reference="en")
    ax = stats.plot("chars_per_token")
    expected = stats.intervals().dropna(subset="group").query("measure == 'chars_per_token'")
    full, hollow = ax.lines
    assert [*full.get_xdata(), *hollow.get_xdata()] == expected.value.tolist()
    assert (hollow.get_ydata().tolist(), hollow.get_markerfacecolor()) == ([1, 2], "white")
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    assert ends.tolist() == expected[["low", "high"]].to_numpy().tolist()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["en", "fr", "de"]


@pytest.mark.parametrize(("groups", "tokenizers"), [(0, 2), (3, 1), (3, 6), (43, 6)])
def test_no_text_overlaps_or_leaves_the_figure(letters, tmp_path, groups, tokenizers):
    names = {f"_org/a-rather-long-name-of-${n}^$-Instruct": letters for n in range(tokenizers)}
    labels = [f"A language with a long name, $\\no {n}$" for n in range(groups or 2)]
    ax = tw.stats(names, corpus(labels), column="text", by="lang" if groups else None).plot()
    ax.figure.savefig(tmp_path / "figure.pdf")
    ax.figure.canvas.draw()
    texts = [*ax.get_yticklabels(), ax.xaxis.label, *ax.get_legend().get_texts()]
    assert len(texts) == groups + tokenizers + 2
    boxes, page = [text.get_window_extent() for text in texts], ax.figure.bbox.padded(1)
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("measure", ["fertility", "lost_rate", "premium", "relative_tokens"])
def test_it_draws_into_given_axes(pair, measure):
    stats = tw.stats(pair, corpus(["en", "fr"]), by="lang", reference="en")
    ax = pyplot.subplots()[1]
    assert stats.plot(measure, ax=ax) is ax and len(pyplot.get_fignums()) == 1
    assert "95%" in ax.get_xlabel()


def test_errors_name_the_way_out(letters, monkeypatch):
    stats = tw.stats(letters, ["a"])
    assert "95%" not in stats.plot().get_xlabel()
    with pytest.raises(tw.TokwidgetError, match="fertility, chars_per_token, bytes_per_token"):
        stats.plot("tokens")
    with pytest.raises(tw.TokwidgetError, match="reference="):
        stats.plot("premium")
    with pytest.raises(tw.TokwidgetError, match="bytes_per_token"):
        tw.stats(letters, corpus(["en", "fr"])[1:], by="lang", reference="en").plot("premium")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(tw.TokwidgetError, match=r"pip install 'tokwidget\[plot\]'"):
        stats.plot()


def test_the_example_notebook_finds_a_limit_for_long_documents_and_saves_its_figure(
    capsys, monkeypatch, tmp_path
):
    notebook = Path(__file__).parents[2] / "examples/choose-a-tokenizer.ipynb"
    cells = json.loads(notebook.read_bytes())["cells"]
    _, first, *rest = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    for name in re.findall(r'": "(\S+/\S+)"', rest[0]):
        hub(name)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(first, names)
    names["corpus"]["text"] = (names["corpus"]["text"] + " ") * 100
    exec("\n".join(rest), names)
    assert names["max_length"] > 512
    assert f"max_length={names['max_length']}." in capsys.readouterr().out
    assert names["intervals"].low.notna().all()
    assert (tmp_path / "premium.pdf").read_bytes().startswith(b"%PDF")


def test_an_empty_corpus_is_not_drawn(letters):
    stats = tw.stats(letters, corpus(["en"])[:0], column="text", by="lang", reference="en")
    with pytest.raises(tw.TokwidgetError, match="no documents"):
        stats.plot("premium")


@pytest.mark.filterwarnings("error:Glyph")
def test_a_label_that_the_usual_font_lacks_is_drawn_in_another(letters, tmp_path):
    # Of the fonts that come with matplotlib, STIX has this letter and DejaVu Sans does not.
    label = "\N{HIRAGANA LETTER NO}"
    stats = tw.stats({label: letters}, corpus([label, "fr"]), by="lang", reference=label)
    stats.plot("premium").figure.savefig(tmp_path / "figure.png")
