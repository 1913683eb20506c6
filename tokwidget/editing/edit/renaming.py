"""Renames tokens, in the vocabulary and in the stages, roles and templates that name them."""

import copy
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from tokwidget import spec
from tokwidget.analysis.disagreements.chat_templates import PROBE_CONVERSATIONS
from tokwidget.editing.edit.tokens import (
    as_mapping,
    as_token,
    choices_near,
    with_added_tokens,
    with_literal_decoding,
)
from tokwidget.errors import TokwidgetError
from tokwidget.formats.fields import Invalid
from tokwidget.formats.vocab import UNNUMBERED, token_ids
from tokwidget.pipeline.output.results import StageText
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import listed

# In a template's source, these may end a string or open a tag.
_JINJA_SYNTAX = re.compile(r"""['"\\]|\{[{%#]|^[{%#]|\{$""")


def with_renamed(tok: Tokenizer, source: spec.Spec, given: Any) -> spec.Spec:
    """`source` has the stages of `tok`. Its chat templates follow, or the edit is refused."""
    names = {
        as_token(old, "a key of rename"): as_token(new, f"rename[{old!r}]")
        for old, new in as_mapping(given, "rename").items()
    }
    if not names:
        return source
    source = with_added_tokens(source, list(_spare_tokens(tok, source, names)))
    added = {token.content: token.id for token in source.added_tokens}
    model, taken = source.model, token_ids(source, names.values()).keys() - names.keys()
    for old, new in names.items():
        if old not in added:
            raise Invalid(
                f"rename takes added or spare tokens, and {old!r} is none. "
                f"{choices_near(old, added)}"
            )
        if new in taken:
            raise Invalid(f"{old!r} cannot become {new!r}, which is taken. Choose another name.")
        if isinstance(model, spec.BPE) and added[old] in model.merges.ids:
            raise Invalid(f"{old!r} is part of a merge, so it keeps its spelling. Add {new!r}.")
        taken.add(new)
    if isinstance(model, spec.Unigram):
        model = replace(model, pieces=[names.get(piece, piece) for piece in model.pieces])
    else:
        vocab = {names.get(token, token): i for token, i in model.vocab.items()}
        unknown = model.unk_token and names.get(model.unk_token, model.unk_token)
        model = replace(model, vocab=vocab, unk_token=unknown)  # type: ignore[arg-type]
    result = replace(
        source,
        model=model,
        added_tokens=tuple(
            replace(t, content=names[t.content], first_content=t.first_content or t.content)
            if t.content in names
            else t
            for t in source.added_tokens
        ),
        special_tokens={role: names.get(t, t) for role, t in source.special_tokens.items()},
        post_processors=_renamed(source.post_processors, names),
        decoders=_renamed(source.decoders, names),
        padding=_renamed(source.padding, names),
        config=_renamed_in_lists(source.config, names),
    )
    result = _with_templates_rewritten(tok, source, result, names)
    return with_literal_decoding(result, list(names.values()))


def _spare_tokens(
    tok: Tokenizer, source: spec.Spec, names: Mapping[str, str]
) -> Iterator[spec.AddedToken]:
    """Each becomes an added token, so that a text gives it however the stages cut its new name."""
    vocabulary = internals(tok).vocabulary
    for old in token_ids(source, names).keys() & names.keys():
        token_id = vocabulary.id_of[old]
        if token_id not in vocabulary.added and vocabulary.is_spare(token_id):
            is_word = _is_one_word(tok, names[old])
            yield spec.AddedToken(UNNUMBERED, old, single_word=is_word, normalized=True)


def _is_one_word(tok: Tokenizer, text: str) -> bool:
    """An entry of a word list, which must not split the longer words that hold it."""
    if not (text.isalnum() and isinstance(internals(tok).spec.model, spec.WordPiece)):
        return False
    stages: list[StageText] = []
    internals(tok).pipeline.tokenize(text, stages)
    return len(stages[-1].pre_tokens) == 1


def _with_templates_rewritten(
    tok: Tokenizer, before: spec.Spec, after: spec.Spec, names: Mapping[str, str]
) -> spec.Spec:
    """A template may join a token from parts, as in `'<|' + role + '|>'`. Trial chats show that."""
    if not before.chat_templates:
        return after
    # The longest first, so that a token inside another one's name is left alone.
    contents = sorted((token.content for token in before.added_tokens), key=len, reverse=True)
    tokens = re.compile("|".join(map(re.escape, contents)))

    def rewrite(text: str) -> str:
        return tokens.sub(lambda found: names.get(found[0], found[0]), text)

    templates = before.chat_templates
    after = replace(after, chat_templates={name: rewrite(t) for name, t in templates.items()})
    written = {token for template in templates.values() for token in tokens.findall(template)}
    failed = [old for old in names if old in written and _JINJA_SYNTAX.search(names[old])]
    if not failed:
        pairs = zip(trial_chats(tok, before), trial_chats(tok, after, rewrite), strict=True)
        wrong = [old for old, new in pairs if old and rewrite(old) != new]
        failed = [name for name in names if any(name in text for text in wrong)]
        failed = failed or list(names) * bool(wrong)
    if failed:
        raise Invalid(
            f"the chat template cannot be rewritten for the new name of {listed(failed)}. "
            "Give a chat_template that has it, in the same call."
        )
    return after


def trial_chats(
    tok: Tokenizer, source: spec.Spec, rewrite: Callable[[str], str] = str
) -> Iterator[str]:
    """Some conversations under the templates and roles of `source`; "" for an error."""
    parts = copy.copy(internals(tok))
    parts.spec = replace(
        parts.spec, chat_templates=source.chat_templates, special_tokens=source.special_tokens
    )
    for probe in PROBE_CONVERSATIONS.values():
        messages = [{**each, "content": rewrite(each["content"])} for each in probe.messages]
        try:
            yield Tokenizer(parts).chat(messages, **probe.arguments).text
        except TokwidgetError:
            yield ""


def _renamed(part: Any, names: Mapping[str, str]) -> Any:
    """A stage names tokens in its fields that end in `token`, its sets and its tables."""
    match part:
        case tuple():
            return tuple(_renamed(each, names) for each in part)
        case frozenset():
            return frozenset(names.get(token, token) for token in part)
        case Mapping():
            return {names.get(token, token): value for token, value in part.items()}
    if not dataclasses.is_dataclass(part) or isinstance(part, type):
        return part
    return replace(
        part,
        **{
            key: names.get(value, value) if key.endswith("token") else _renamed(value, names)
            for key, value in vars(part).items()
        },
    )


def _renamed_in_lists(config: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """tokenizer_config.json lists the special tokens that have no role."""
    return {
        key: [names.get(each, each) if isinstance(each, str) else each for each in value]
        if key.endswith("_special_tokens") and isinstance(value, list)
        else value
        for key, value in config.items()
    }
