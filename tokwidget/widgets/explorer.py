"""Explorer: a comparison, the vocabularies and a corpus's statistics, in linked tabs."""

import contextlib
import functools
import html
import warnings
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
import traitlets

from tokwidget import samples
from tokwidget.analysis.stats import stats
from tokwidget.corpus import Reading, takes_reading_options
from tokwidget.errors import TokwidgetError
from tokwidget.notices import withdraw_warnings
from tokwidget.tokenizer.loading import load_several
from tokwidget.widgets import markup
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.corpus.view import CorpusData
from tokwidget.widgets.example_texts import ExampleText, example_texts
from tokwidget.widgets.tables import static_card
from tokwidget.widgets.view import View, bundle
from tokwidget.widgets.vocab.view import ROWS_IN_A_FILE, ROWS_IN_A_NOTEBOOK, VocabData

_SAMPLES_FOLDER = Path(samples.__file__).parent
# The key of the corpus that all the tokenizers share. A sample's own has the sample's name.
_SHARED = ""
_PARALLEL_NOTE = "The corpus is a small, model-written parallel text. Pass corpus= for your own."
_SAMPLES_NOTE = (
    "Each sample knows one kind of text, so each is measured on a few model-written lines of it. "
    "To compare general tokenizers in 12 languages, try "
    '`tw.Explorer(["openai-community/gpt2", "FacebookAI/xlm-roberta-base"])`.'
)


class Explorer(View):
    """A comparison, each tokenizer's vocabulary and a corpus's statistics, in linked tabs.

    A document opened in the corpus becomes the compared text, and a token clicked anywhere is
    found in its own tokenizer's vocabulary. With no corpus, bundled, model-written texts are
    measured: a sample's own kind of text, or else one in 12 languages. The other arguments are
    those of `tw.stats`.
    """

    _esm = bundle("explorer")
    # `ExplorerState`, in js/src/explorer/state.ts, says what these are.
    _about = traitlets.Dict().tag(sync=True)
    _tab = traitlets.Unicode("Compare").tag(sync=True)
    _example = traitlets.Unicode().tag(sync=True)
    _compared = traitlets.Dict().tag(sync=True)
    _vocabulary_of = traitlets.Unicode().tag(sync=True)
    _vocabulary = traitlets.Dict().tag(sync=True)
    _corpus_of = traitlets.Unicode().tag(sync=True)
    _corpus = traitlets.Dict().tag(sync=True)

    @takes_reading_options
    def __init__(
        self,
        tokenizers: Any = samples.SAMPLES,
        corpus: Any = None,
        *,
        by: Any = None,
        reference: Hashable = None,
        add_special_tokens: bool = True,
        chat: Mapping[str, Any] | None = None,
        progress: bool = True,
        **reading: Unpack[Reading],
    ) -> None:
        # Reversed, the two samples that can spell the opening text come first.
        is_default = tokenizers is samples.SAMPLES
        self._tokenizers = load_several(tokenizers[::-1] if is_default else tokenizers)
        self._options: dict[str, Any] = {**reading, "chat": chat, "progress": progress}
        self._options["add_special_tokens"] = add_special_tokens
        self._corpora: dict[str, CorpusData] = {}
        self._tables: dict[str, VocabData] = {}
        self._has_own_corpus = corpus is not None
        examples = {
            name: _example(case, add_special_tokens)
            for name, case in example_texts(self._tokenizers).items()
        }
        first = next(iter(examples))
        is_plain = corpus is None and by is None and reference is None
        if is_plain and set(self._tokenizers) <= set(samples.SAMPLES):
            corpora, note, corpus_of = list(self._tokenizers), _SAMPLES_NOTE, first
            self._comparison = Comparison(self._tokenizers)
        else:
            corpora, note, corpus_of = [_SHARED], _PARALLEL_NOTE * (corpus is None), _SHARED
            self._corpora[_SHARED] = self._shared_corpus(corpus, by, reference)
            self._comparison = self._corpora[_SHARED].comparison
        handlers = {
            method: functools.partial(self._ask_corpus, method)
            for method in self._corpus_data(corpus_of).handlers
        }
        for method in ("vocab.about", "vocab.search", "vocab.page", "vocab.ids"):
            handlers[method] = functools.partial(self._ask_table, method)
        about = {"examples": examples, "corpora": corpora, "corpusNote": note}
        super().__init__(
            handlers,
            _about={"names": list(self._tokenizers), **about},
            _example=first,
            _compared=examples[first]["state"],
            _vocabulary_of=first,
            _corpus_of=corpus_of,
        )

    @property
    def selected(self) -> Any:
        """The rows of `stats.documents` of the list that is open in the Corpus tab.

        It is as `CorpusView.selected`.
        """
        self._require_open()
        return self._corpus_data(self._corpus_of).selected(self._corpus)

    def _shared_corpus(self, corpus: Any, by: Any, reference: Hashable) -> CorpusData:
        if corpus is not None:
            measured = stats(self._tokenizers, corpus, by=by, reference=reference, **self._options)
            # The Corpus tab has them.
            withdraw_warnings(html.escape("\n".join(measured.notes)))
            return CorpusData(measured)
        if by in (None, "language"):
            by, reference = "language", reference or "English"
        parallel = _SAMPLES_FOLDER / "parallel.csv"
        return self._bundled_corpus(self._tokenizers, parallel, by=by, reference=reference)

    def _bundled_corpus(self, tokenizers: Any, corpus: Any, **grouping: Any) -> CorpusData:
        # Nobody asked for these figures, so their notes stand only in the Corpus tab.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            options = {**self._options, "column": self._options.get("column") or "text"}
            return CorpusData(stats(tokenizers, corpus, **options, **grouping))

    def _corpus_data(self, key: str) -> CorpusData:
        if key not in self._corpora:
            own = {key: self._tokenizers[key]}
            self._corpora[key] = self._bundled_corpus(own, _own_texts(key), by="topic")
        return self._corpora[key]

    def _ask_corpus(self, method: str, corpus: str | None = None, **params: Any) -> Any:
        """A request that names no corpus is the Compare tab's."""
        owner = self._comparison if corpus is None else self._corpus_data(corpus)
        return owner.handlers[method](**params)

    def _table(self, name: str) -> VocabData:
        if name not in self._tables:
            # The bundled texts are too short to say which tokens are used.
            counts = None
            if self._has_own_corpus:
                counts = self._corpora[_SHARED].measured.token_counts(name)
            self._tables[name] = VocabData(self._tokenizers[name], name, counts)
        return self._tables[name]

    def _ask_table(self, method: str, name: str, **params: Any) -> Any:
        table = self._table(name)
        return table.about if method == "vocab.about" else table.handlers[method](**params)

    def _snapshot(self, roomy: bool, documents: bool = False) -> dict[str, Any]:
        others = [example["state"] for example in self._about["examples"].values()]
        keys = self._about["corpora"] if roomy else [self._corpus_of]
        if documents and _SHARED not in keys:
            # What a reader opens in a sample's corpus goes to the Compare tab, with all the rows.
            special = {"_special_tokens": others[0]["_special_tokens"]}
            others += [
                {"text": text, **special} for key in keys for text in _own_texts(key)["text"]
            ]
        # A vocabulary's table is slow to build, so a notebook holds only one that was opened.
        names = list(self._tokenizers) if roomy else {self._vocabulary_of} & set(self._tables)
        rows = ROWS_IN_A_FILE // len(names) if roomy else ROWS_IN_A_NOTEBOOK
        is_listed = documents or self._tab == "Corpus"
        state = self._corpus if is_listed else {**self._corpus, "_listing": None}
        corpora = {
            key: self._corpus_data(key).snapshot(
                state if key == self._corpus_of else {}, roomy, documents
            )
            for key in keys
        }
        return {
            "comparisons": [
                self._comparison.snapshot(self._compared, roomy),
                *(self._comparison.snapshot(each, False) for each in others * roomy),
            ],
            "vocabularies": {name: self._held_vocabulary(name, rows) for name in names},
            "corpora": corpora,
            "documents": sum(held["documents"] for held in corpora.values()),
            "holds": f"{corpora[self._corpus_of]['holds']} What it does not hold is disabled.",
        }

    def _report(self) -> dict[str, Any]:
        return self._snapshot(roomy=True, documents=True)

    def _held_vocabulary(self, name: str, rows: int) -> dict[str, Any]:
        clickable = []
        # The tokenizer's row in the comparison shows the error.
        with contextlib.suppress(TokwidgetError):
            clickable = self._comparison.ids(name, self._compared["text"], True)
        state = self._vocabulary if name == self._vocabulary_of else {}
        return self._table(name).snapshot(state, rows, clickable)

    def _static(self) -> markup.Element:
        if self._tab == "Corpus":
            return self._corpus_data(self._corpus_of).static(self._corpus)
        if self._tab == "Vocabulary":
            return self._table(self._vocabulary_of).static(self._vocabulary)
        title = "Tokenizers compared" if len(self._tokenizers) > 1 else self._vocabulary_of
        return static_card(title, *self._comparison.static(self._compared))

    def _release(self) -> None:
        del self._comparison
        self._tokenizers, self._tables, self._corpora = {}, {}, {}


def _own_texts(sample: str) -> pd.DataFrame:
    texts = pd.read_csv(_SAMPLES_FOLDER / "own-texts.csv")
    return texts[texts["sample"] == sample].reset_index(drop=True)


def _example(case: ExampleText, add_special_tokens: bool) -> dict[str, Any]:
    note = "Type any text, or click a token."
    if case.failing:
        note += " Tokenizers made for other kinds of text are switched off."
    state = {"text": case.text, "_off": case.failing, "_special_tokens": add_special_tokens}
    return {"state": state, "note": note}
