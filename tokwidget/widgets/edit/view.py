"""EditView: a tokenizer's parts as forms, and what each of their controls does to the edits."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack, get_args

import numpy as np
import traitlets

from tokwidget import spec
from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.corpus.reading import Names
from tokwidget.editing.edit import edited_spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats.tokenizer_json.stage_lists import STAGE_TYPES, as_dicts, stage_dicts
from tokwidget.formats.vocab import token_ids
from tokwidget.spec.pre_tokenizers import Behavior, PrependScheme
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.tokenizer.split_pattern import split_patterns
from tokwidget.widgets import markup
from tokwidget.widgets.edit.figures import CorpusFigures, static_figures
from tokwidget.widgets.edit.recipe import (
    BEFORE,
    EditResult,
    EditResults,
    Edits,
    Recipe,
    StageDict,
    Subject,
    extension,
    plain_edits,
)
from tokwidget.widgets.tables import static_card
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.view import Handlers, InvalidValue, bundle
from tokwidget.wording import listed, quoted

_CHOICES = {"behavior": get_args(Behavior), "prepend_scheme": get_args(PrependScheme)}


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
    # `EditState`, in js/src/edit/session.ts, says what these are.
    _about = traitlets.Dict().tag(sync=True)
    _extended_by: Any = traitlets.List().tag(sync=True)
    _lines = traitlets.Dict().tag(sync=True)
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
        named = {"tok": tok, "corpus": corpus}.items()
        sources = {name: os.fspath(s) for name, s in named if isinstance(s, str | os.PathLike)}
        tok, options, figures = load(tok), ReadOptions(by=by, **reading), None
        if source := internals(tok).source:
            sources.setdefault("tok", source)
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
        subject = Subject(tok, corpus, _literal(given), figures, sources)
        self._results = EditResults(subject)
        handlers: Handlers = {
            **{method: self._on_texts(method) for method in texts.handlers},
            "edit.change": lambda recipe, change: _Controls(self._results, recipe).use(change),
            "edit.parts": lambda recipe: self._result(recipe).parts,
            "edit.figures": lambda recipe: self._result(recipe).measured.table,
            "edit.notes": lambda recipe: self._result(recipe).tokenizer.notes,
            "edit.losses": lambda recipe, text: self._result(recipe).losses(text),
        }
        menu = {
            role: {kind: options for kind, options in types.items() if kind != "Precompiled"}
            for role, types in STAGE_TYPES.items()
        }
        extent = figures and ("whole" if figures.is_whole else "sample")
        about = {"name": tok.name, "corpus": extent, "menu": menu, "choices": _CHOICES}
        super().__init__(texts, text, handlers, _about=about)

    @property
    def tokenizer(self) -> Tokenizer:
        """The result, with the notes of `tw.edit`."""
        return self._result().tokenizer

    @property
    def code(self) -> str:
        """Python that makes the same result, as `edited`.

        It names the tokenizer and the corpus, if they were given by a name or a path. Otherwise a
        comment says that `tok` and `corpus` stand for them.
        """
        return self._result().code(is_for_page=False)

    @traitlets.validate("edits")
    def _check_edits(self, proposal: Any) -> Edits:
        try:
            edits = plain_edits(proposal["value"])
            self._result({"edits": edits, "extended_by": self._extended_by})
        except TokwidgetError as error:
            raise InvalidValue(str(error)) from None
        return edits

    def _result(self, recipe: Recipe | None = None) -> EditResult:
        self._require_open()
        return self._results.of(
            **(recipe or {"edits": self.edits, "extended_by": self._extended_by})
        )

    def _on_texts(self, method: str) -> Callable[..., Any]:
        return lambda recipe, **params: self._result(recipe).texts.handlers[method](**params)

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        result = self._result()
        return {
            "parts": result.parts,
            "text": result.texts.snapshot(self._state(), roomy),
            "losses": result.losses(self.text),
            "figures": result.measured.table,
            "notes": result.tokenizer.notes,
        }

    def _static(self) -> markup.Element:
        result = self._result()
        table, lost = result.measured.table, result.lost(self.text)
        code_style = "white-space:pre-wrap;overflow-wrap:anywhere;margin:8px 0 0;font-size:12px"
        return static_card(
            f"{self._about['name']}, before and after the edits",
            *result.texts.static(self._state()),
            *([markup.sentence(f"Lost after the edits: {listed(lost)}.")] if lost else []),
            *(static_figures(table) if table else []),
            *result.tokenizer.notes,
            markup.element("pre", result.parts["code"], style=code_style),
        )

    def _release(self) -> None:
        super()._release()
        self._results.clear()
        del self._results.subject


def _literal(value: Any) -> Any:
    """With numpy's scalars as Python's, whose `repr` runs without an import."""
    if isinstance(value, dict):
        return {name: _literal(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_literal, value))
    return value.item() if isinstance(value, np.generic) else value


class _Controls:
    """Changes a recipe as the page's controls do, and keeps its edits least."""

    def __init__(self, results: EditResults, recipe: Recipe) -> None:
        self._results, self._before = results, results.of(**recipe)
        self._tok = results.subject.tok
        self._source = internals(self._tok).spec
        self.edits, self.extended_by = plain_edits(recipe["edits"]), [*recipe["extended_by"]]

    def use(self, change: Mapping[str, Any]) -> dict[str, Any]:
        """The parts after a `Change` of js/src/edit/session.ts. The page takes their recipe."""
        match change:
            case {"control": "stages", "role": str(role), "stages": list(stages)}:
                self.stages(role, stages)
            case {"control": "pattern", "pattern": str(pattern)}:
                self.pattern(pattern)
            case {"control": "add", "token": dict(token)}:
                self.add(token)
            case {"control": "rename", "old": str(old), "new": str(new)}:
                self.rename(old, new)
            case {"control": "remove", "content": str(content)}:
                self.remove(content)
            case {"control": "role", "role": str(role), "token": str(content)}:
                self.role(role, content)
            case {"control": "limit", "limit": int() | float() | str() | None as limit}:
                self.limit(limit)
            case {"control": "chat_template", "template": str(template)}:
                self.chat_template(template)
            case {"control": "extend", "text": str(text)}:
                self.extend(text)
            case {"control": "keep", "text": str(text), "stages": list(named)}:
                self.keep(text, named)
            case _:
                raise TokwidgetError(
                    "This page does not fit the kernel's view. Run the cell again."
                )
        return self._result().parts

    def stages(self, role: str, stages: list[StageDict]) -> None:
        if role == "pre_tokenizer" and {"type": "Split"} not in stages:
            # The page's list has the new pattern in it.
            self.edits.pop("pattern", None)
        stages = self._before.start.narrowed(stages) if role == "normalizer" else stages
        self._set(role, stages or None, stage_dicts(self._source, role) or None)

    def pattern(self, pattern: str) -> None:
        self.edits.pop("pattern", None)
        own = split_patterns(self._spec("pre_tokenizer")).values()
        if [each.source for each in own] != [pattern]:
            self.edits["pattern"] = pattern

    def add(self, token: dict[str, Any]) -> None:
        """Also sets the flags of a token that is there."""
        items = self.edits.setdefault("add", [])
        contents = list(map(_content, items))
        at = contents.index(token["content"]) if token["content"] in contents else len(items)
        items[at : at + 1] = [token["content"] if len(token) == 1 else token]

    def rename(self, old: str, new: str) -> None:
        # `edit` renames before it adds, so it would not see a name that another edit takes.
        if new != old and any(token.content == new for token in self._spec().added_tokens):
            raise TokwidgetError(f"{new!r} is an added token already. Choose another name.")
        if original := self._original(old):
            renamed = {**self.edits.get("rename", {}), original: new}
            self.edits["rename"] = {a: b for a, b in renamed.items() if a != b}
        for name in {"add", "special_tokens", "post_processor"} & self.edits.keys():
            self.edits[name] = _replaced(self.edits[name], old, new)

    def remove(self, content: str) -> None:
        for role, token in self._spec().special_tokens.items():
            if token == content:
                self.role(role, None)
        self.edits["add"] = [i for i in self.edits.get("add", []) if _content(i) != content]
        if original := self._original(content):
            self.edits.get("rename", {}).pop(original, None)
            self.edits.setdefault("remove", []).append(original)

    def role(self, role: str, token: str | None) -> None:
        own = self._source.special_tokens.get(role)
        roles = self.edits.setdefault("special_tokens", {})
        roles[role] = token or None
        if roles[role] == self.edits.get("rename", {}).get(own, own):
            del roles[role]

    def limit(self, limit: float | str | None) -> None:
        if isinstance(limit, str | float):
            raise TokwidgetError(f"{quoted(str(limit))} is no whole number. Type one, or nothing.")
        self._set("model_max_length", limit, self._source.model_max_length)

    def chat_template(self, template: str) -> None:
        self._set("chat_template", template or None, self._tok.chat_template)

    def extend(self, text: str) -> None:
        """The corpus comes first, and the text only if it still lacks tokens."""
        if self._results.subject.figures and not self._result().has_read(None):
            self.extended_by.append(extension(None, self.edits))
        if self._result().lacks_tokens_for(text):
            self.extended_by.append(extension(text, self.edits))

    def keep(self, text: str, named: list[str]) -> None:
        """Changes the stages that drop text. What they let through must not become unknown."""
        if repair := self._before.repair(text):
            if others := [stage for stage in repair.stages if stage not in named]:
                raise TokwidgetError(f"Nothing was changed: now the {others[0]} drops text.")
            for role, stages in repair.edits.items():
                self.stages(role, as_dicts(stages, role) or [])
            if repair.then:
                self.extend(text)

    def _result(self) -> EditResult:
        """The page names a post-processor's tokens. Their ids follow from all else."""
        edits = plain_edits(self.edits)
        if stages := edits.get("post_processor"):
            without = {**edits, "post_processor": None}
            start, arguments = self._results.start_for(without, self.extended_by)
            others = edited_spec(start.tok, arguments)
            edits["post_processor"] = [_with_ids(stage, others) for stage in stages]
            if edits["post_processor"] == stage_dicts(self._source, "post_processor"):
                del edits["post_processor"]
        return self._results.of(edits, self.extended_by)

    def _set(self, name: str, value: Any, own: Any) -> None:
        self.edits[name] = ... if value == own else value

    def _spec(self, *names: str) -> spec.Spec:
        """After these edits, or after all. The post-processor's ids may be an extension's."""
        edits = {name: self.edits.get(name, ...) for name in names} if names else self.edits
        return edited_spec(self._tok, {**edits, "post_processor": None})

    def _original(self, content: str) -> str | None:
        """The name that an added token has in the source, or None if an edit added it."""
        renamed, removed = self.edits.get("rename", {}), self.edits.get("remove", [])
        own = (t.content for t in self._source.added_tokens if t.content not in removed)
        return next((name for name in own if renamed.get(name, name) == content), None)


def _content(item: str | Mapping[str, Any]) -> str:
    return item if isinstance(item, str) else item["content"]


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(each, old, new) for key, each in value.items()}
    if isinstance(value, list):
        return [_replaced(each, old, new) for each in value]
    return new if value == old else value


def _with_ids(stage: dict[str, Any], source: spec.Spec) -> dict[str, Any]:
    def id_of(token: str) -> int:
        if (found := token_ids(source, [token]).get(token)) is None:
            raise TokwidgetError(f"{token!r} is not in the vocabulary. Add it under Tokens first.")
        return found

    if "single" in stage:
        parts = [*stage["single"], *stage.get("pair", [])]
        names = [part["SpecialToken"]["id"] for part in parts if "SpecialToken" in part]
        special = {name: {"id": name, "ids": [id_of(name)], "tokens": [name]} for name in names}
        return {**stage, "special_tokens": special}
    return stage | {
        key: [stage[key][0], id_of(stage[key][0])] for key in stage.keys() & {"cls", "sep"}
    }
