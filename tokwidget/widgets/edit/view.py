"""EditView: a tokenizer's parts as forms, beside what it does before and after the edits."""

import functools
import json
from collections.abc import Callable, Iterator
from typing import Any, Unpack

import traitlets

from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.corpus.options import Names
from tokwidget.errors import TokwidgetError
from tokwidget.formats.tokenizer_json.stage_lists import STAGE_TYPES, as_dicts
from tokwidget.tokenizer import Tokenizer
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.edit.figures import CorpusFigures, static_figures
from tokwidget.widgets.edit.recipe import Changes, Edits, Recipe, plain_edits
from tokwidget.widgets.edit.result import BEFORE, Result, Subject
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.view import Handlers, InvalidValue, bundle
from tokwidget.wording import listed

# The present result, the one before it for undo, and one that is being tried.
_RECENT_RESULTS = 3


class EditView(TextView):
    """Edits a tokenizer's stages and tokens, and shows a text and a corpus before and after.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        corpus: Any corpus of texts that `stats` takes. A large one is sampled for the figures.
        text: By default the start of a document, one that loses text if there is one.
        by: A column to group the corpus by.

    Attributes:
        edits: The arguments of `tw.edit`, as a dict. A trait, synced both ways.
        text: The text. A trait, synced both ways.
    """

    _esm = bundle("edit")
    edits: Any = traitlets.Dict().tag(sync=True)
    # `EditState`, in js/src/edit/data.ts, says what these are.
    _about = traitlets.Dict().tag(sync=True)
    _extended_by: Any = traitlets.List().tag(sync=True)
    _stages_off = traitlets.Dict().tag(sync=True)
    _open = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    _tab = traitlets.Unicode("Stages").tag(sync=True)
    _off: Any = traitlets.List().tag(sync=True)

    @takes_reading_options
    def __init__(
        self,
        tok: Any,
        corpus: Any = None,
        text: str | None = None,
        *,
        by: Names = None,
        **reading: Unpack[Reading],
    ) -> None:
        tok, options, figures = load(tok), ReadOptions(by=by, **reading), None
        texts = requests_for(TextRequests, {BEFORE: tok}, text, None, None)
        if corpus is not None:
            # Adding the lost characters reads it again.
            corpus = list(corpus) if isinstance(corpus, Iterator) else corpus
            figures = CorpusFigures(tok, corpus, options)
            text = figures.opening_text() if text is None else text
        elif options != ReadOptions():
            raise TokwidgetError("by= and the reading options apply to a corpus. Give one.")
        given = {name: value for name, value in reading.items() if value is not None}
        if figures and options.keys and len(figures.columns) == 1:
            # `tw.extend` takes no by=, which may be what told the text's column from the others.
            given["column"] = figures.columns[0]
        subject = Subject(tok, corpus, given, figures)
        self._subject: Subject | None = subject
        self._results = functools.lru_cache(_RECENT_RESULTS)(functools.partial(_build, subject))
        handlers: Handlers = {
            **{method: self._on_texts(method) for method in texts.handlers},
            "edit.change": self._change,
            "edit.parts": lambda recipe: self._result(recipe).parts,
            "edit.figures": lambda recipe: self._result(recipe).figures,
            "edit.notes": lambda recipe: self._result(recipe).notes(),
            "edit.losses": lambda recipe, text: self._result(recipe).losses(text),
        }
        menu = {
            role: {kind: options for kind, options in types.items() if kind != "Precompiled"}
            for role, types in STAGE_TYPES.items()
        }
        extent = figures and ("whole" if figures.is_whole else "sample")
        about = {"name": tok.name, "corpus": extent, "menu": menu}
        super().__init__(texts, text, handlers, _about=about)

    @property
    def tokenizer(self) -> Tokenizer:
        """The result, with the notes of `tw.edit`."""
        return self._result().tokenizer

    @property
    def code(self) -> str:
        """Python that makes the same result, as `edited`, from `tok` and `corpus`."""
        return self._result().code

    @traitlets.validate("edits")
    def _check_edits(self, proposal: Any) -> Edits:
        try:
            edits = plain_edits(proposal["value"])
            self._result({"edits": edits, "extended_by": self._extended_by})
        except TokwidgetError as error:
            raise InvalidValue(str(error)) from None
        return edits

    def _result(self, recipe: Recipe | None = None) -> Result:
        self._require_open()
        recipe = recipe or {"edits": self.edits, "extended_by": self._extended_by}
        return self._results(json.dumps([plain_edits(recipe["edits"]), recipe["extended_by"]]))

    def _on_texts(self, method: str) -> Callable[..., Any]:
        return lambda recipe, **params: self._result(recipe).texts.handlers[method](**params)

    def _change(self, recipe: Recipe, control: str, **params: Any) -> dict[str, Any]:
        """The parts after a control was used. The page takes over their recipe."""
        assert self._subject
        changes, extended_by = Changes(self._subject.tok, recipe["edits"]), recipe["extended_by"]
        if control == "extend":
            extended_by = self._with_extension(recipe, **params)
        elif control == "keep":
            repair = self._result(recipe).repair(**params)
            for role, stages in (repair.edits if repair else {}).items():
                changes.stages(role, as_dicts(stages, role) or [])
        else:
            getattr(changes, control)(**params)
        return self._result({"edits": changes.numbered(), "extended_by": extended_by}).parts

    def _with_extension(self, recipe: Recipe, text: str) -> list[str | None]:
        """The corpus comes first, and the text only if it still loses something."""
        assert self._subject
        extended_by = recipe["extended_by"]
        if self._subject.figures and None not in extended_by:
            extended_by = [None, *extended_by]
        repair = self._result({**recipe, "extended_by": extended_by}).repair(text)
        is_needed = repair and repair.then and text not in extended_by
        return [*extended_by, text] if is_needed else extended_by

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        result = self._result()
        return {
            "parts": result.parts,
            "text": result.texts.snapshot(self._state(), roomy),
            "losses": result.losses(self.text),
            "figures": result.figures,
            "notes": result.notes(),
        }

    def _static(self) -> markup.Element:
        result = self._result()
        figures = result.figures
        lost = [*result.lost_in(self.text), *(figures["lost"] if figures else [])]
        code_style = "white-space:pre-wrap;overflow-wrap:anywhere;margin:8px 0 0;font-size:12px"
        return markup.card(
            f"{self._about['name']}, before and after the edits",
            *result.texts.static(self._state()),
            *([markup.sentence(f"Lost after the edits: {listed(lost)}.")] if lost else []),
            *(static_figures(figures) if figures else []),
            *(markup.sentence(note, style=markup.MUTED) for note in result.notes()),
            markup.element("pre", result.code, style=code_style),
        )

    def _release(self) -> None:
        super()._release()
        self._subject = None
        del self._results


def _build(subject: Subject, key: str) -> Result:
    edits, extended_by = json.loads(key)
    return Result(subject, {"edits": edits, "extended_by": extended_by})
