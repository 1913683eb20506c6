"""Comparison, vocabulary and corpus in linked tabs."""

import os
from collections.abc import Hashable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets

from tokwidget import samples
from tokwidget.analysis.stats import stats
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import internals
from tokwidget.tokenizer.loading import load_several
from tokwidget.widgets import markup
from tokwidget.widgets.compare_view import CompareView
from tokwidget.widgets.corpus_view import CorpusView
from tokwidget.widgets.view import View, write_page
from tokwidget.widgets.vocab_table import VocabTable

PARALLEL_TEXT = Path(samples.__file__).with_name("parallel.csv")
_TITLES = ("Compare", "Vocabulary", "Corpus")
_SAMPLE_NOTE = (
    "The corpus is a small, model-written parallel text. Pass corpus= to measure your own."
)

_PAGE = """<!doctype html>
<html lang="en" style="color-scheme:light dark">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>Explorer</title>
<style>
body {{ max-width: 1130px; margin: auto; font-family: system-ui, sans-serif }}
h2 {{ margin: 16px 16px 0; font-size: 15px }}
iframe {{ width: 100%; height: 600px; border: 0 }}
</style>
<script>
function fit(frame) {{
  const page = frame.contentDocument.documentElement;
  new ResizeObserver(() => (frame.style.height = `${{page.offsetHeight + 1}}px`)).observe(page);
}}
</script>
<body>{sections}</body>
</html>
"""
_SECTION = '<h2>{title}</h2><iframe title="{title}" onload="fit(this)" srcdoc="{page}"></iframe>'


class Explorer(ipywidgets.Tab):
    """A `CompareView`, a `VocabTable` and a `CorpusView` in linked tabs.

    A document opened in the corpus becomes the compared text, and a token selected there is looked
    up in the vocabulary. With no corpus, a bundled, model-written text in 12 languages is measured.
    The other arguments are those of `tw.stats`.
    """

    def __init__(
        self,
        tokenizers: Any = samples.SAMPLES,
        corpus: Any = None,
        *,
        column: Hashable = None,
        by: Hashable = None,
        reference: Hashable = None,
    ) -> None:
        self._tokenizers = load_several(tokenizers)
        notes = []
        if corpus is None:
            corpus, notes = PARALLEL_TEXT, [ipywidgets.Label(_SAMPLE_NOTE)]
            if by in (None, "language"):
                by, reference = "language", reference or "English"
        measured = stats(self._tokenizers, corpus, column=column, by=by, reference=reference)

        names = list(self._tokenizers)
        self._compare = CompareView(self._tokenizers, self._example_text(names[0]))
        self._corpus = CorpusView(measured)
        self._tables: dict[str, VocabTable] = {}
        self._example = _chooser("Example text for", names)
        self._vocabulary_of = _chooser("Vocabulary of", names)
        self._vocabulary_tab = ipywidgets.VBox([self._vocabulary_of, self._table])
        tabs = [
            ipywidgets.VBox([self._example, self._compare]),
            self._vocabulary_tab,
            ipywidgets.VBox([*notes, self._corpus]),
        ]
        super().__init__(children=tabs, titles=_TITLES)
        self._example.observe(self._show_example, "value")
        self._vocabulary_of.observe(self._show_vocabulary, "value")
        self._compare.observe(self._look_up_selection, "selection")
        self._corpus.observe(self._show_document, "_opened")

    @property
    def _table(self) -> VocabTable:
        name = self._vocabulary_of.value
        if name not in self._tables:
            self._tables[name] = VocabTable(self._tokenizers[name])
        return self._tables[name]

    @property
    def _views(self) -> list[View]:
        return [self._compare, self._table, self._corpus]

    def _example_text(self, name: str) -> str:
        return samples.example_text(internals(self._tokenizers[name]).spec)

    def _show_example(self, change: Any) -> None:
        if change.new is not None:
            self._compare.text = self._example_text(change.new)
            self._vocabulary_of.value = change.new

    def _show_document(self, change: Any) -> None:
        self._example.value = None
        self._compare.text = change.new

    def _show_vocabulary(self, _change: Any) -> None:
        self._vocabulary_tab.children = [self._vocabulary_of, self._table]
        self._look_up_selection()

    def _look_up_selection(self, _change: Any = None) -> None:
        if self._compare.selection is not None:
            start, end = self._compare.selection
            self._table.query = self._compare.text[start:end].strip()

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page with the three views. It is also written to `path`, if given."""
        if self.comm is None:
            raise TokwidgetError("This Explorer is closed. Make a new one.")
        sections = (
            _SECTION.format(title=title, page=escape(view.to_html()))
            for title, view in zip(_TITLES, self._views, strict=True)
        )
        return write_page(path, _PAGE.format(sections="".join(sections)))

    def close(self) -> None:
        """Removes the views from the page and frees what they hold."""
        if getattr(self, "comm", None) is None:
            return
        inner = [child for tab in self.children for child in tab.children]
        for widget in (*inner, *self._tables.values(), *self.children):
            widget.close()
            widget.layout.close()
            if hasattr(widget, "style"):
                widget.style.close()
        super().close()
        self.layout.close()
        self._tokenizers, self._tables = {}, {}

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # Displaying each view also readies it to draw while the kernel is busy.
        bundles = [view._repr_mimebundle_(**kwargs) for view in self._views]
        gap = markup.to_html(markup.element("div", style="height:8px"))
        static = gap.join(bundle[0]["text/html"] for bundle in bundles if bundle)
        return {**super()._repr_mimebundle_(**kwargs), "text/html": static}

    def __repr__(self) -> str:
        return "<Explorer>"


def _chooser(description: str, names: list[str]) -> ipywidgets.Dropdown:
    return ipywidgets.Dropdown(
        options=names,
        description=description,
        style={"description_width": "initial"},
        layout={"max_width": "95%"},
    )
