"""`edit`: changes a tokenizer's added tokens, roles, stages and settings."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import EllipsisType
from typing import Any

from jinja2 import TemplateSyntaxError

from tokwidget import spec
from tokwidget.chat.sandbox import compile_template
from tokwidget.editing.edit import tokens
from tokwidget.editing.edit.renaming import trial_chats, with_renamed
from tokwidget.editing.edit.side_effects import with_side_effects
from tokwidget.editing.edited_tokenizer import edited, require_within
from tokwidget.errors import whole_number
from tokwidget.formats.fields import MAX_COUNT, Invalid, check_text, reading
from tokwidget.formats.tokenizer_json.stage_lists import ROLES, with_stages
from tokwidget.formats.vocab import token_ids
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.tokenizer.split_pattern import with_pattern
from tokwidget.vocabulary.tables import template_tokens


def edit(
    tok: Any,
    *,
    add: Iterable[str | Mapping[str, Any]] = (),
    remove: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    special_tokens: Mapping[str, str | None] | None = None,
    pattern: str | None = None,
    normalizer: Any = ...,
    pre_tokenizer: Any = ...,
    post_processor: Any = ...,
    decoder: Any = ...,
    chat_template: str | EllipsisType | None = ...,
    model_max_length: int | EllipsisType | None = ...,
) -> Tokenizer:
    """A changed copy of a tokenizer, whose `notes` say what the change did besides.

    The edits apply in this order: `remove`, `rename`, `add`, `special_tokens`, the stages, and
    `pattern`. `...` leaves a part alone, and None takes it away.

    Args:
        tok: A tokenizer, or a source for one.
        add: Added tokens, which get the next free ids: strings, or dicts with `content` and any
            of `special`, `normalized`, `single_word`, `lstrip` and `rstrip`. For a token that is
            added already, a dict changes only the flags that it gives.
        remove: Tokens in their stored form. BPE tokens built from them go too, and ids close up.
        rename: `{old: new}` for added tokens, and spare ones such as `[unused0]`. Their ids stay,
            and the roles, the stages and the chat template follow.
        special_tokens: `{"pad": "<pad>"}`. The token is added if need be; None clears the role.
        pattern: Replaces the one regular expression that splits the text into words.
        normalizer: A stage as tokenizer.json writes it, a `tokenizers` component, or a list.
        pre_tokenizer: Likewise.
        post_processor: Likewise, with the ids that the tokens have after the edit.
        decoder: Likewise.
        chat_template: The Jinja source of the default template.
        model_max_length: The most tokens that the model takes.
    """
    edits = {name: value for name, value in locals().items() if name != "tok"}
    # An iterator gives its tokens only once.
    edits |= {"add": tokens.as_list(add, "add"), "remove": tokens.as_list(remove, "remove")}
    tok = load(tok)
    return with_side_effects(tok, apply_edits(tok, edits), edits)


def apply_edits(tok: Tokenizer, edits: Mapping[str, Any]) -> Tokenizer:
    """`edits` are arguments of `edit`. It leaves out the slower notes on side effects."""
    return edited(tok, edited_spec(tok, edits), f"{tok.name} edited", [])


def edited_spec(tok: Tokenizer, edits: Mapping[str, Any]) -> spec.Spec:
    given = {name: value for name, value in edits.items() if value is not ...}
    with reading(tok.name):
        source, roles = internals(tok).spec, tokens.as_roles(given.get("special_tokens"))
        # One call may remove a token, and replace the role or post-processor that used it.
        result = tokens.with_roles(source, dict.fromkeys(roles) if given.get("remove") else {})
        result = replace(result, post_processors=()) if "post_processor" in given else result
        result = tokens.without_tokens(tok, result, given.get("remove", ()))
        if "chat_template" in given:
            others = {name: t for name, t in source.chat_templates.items() if name != "default"}
            result = replace(result, chat_templates=others if given["chat_template"] else {})
        result = with_renamed(tok, result, given.get("rename"))
        result = tokens.with_added(result, given.get("add", ()))
        result = replace(result, padding=source.padding) if "pad" in roles else result
        result = tokens.with_roles(result, roles)
        for role in [role for role in ROLES if role in given]:
            result = with_stages(result, role, given[role])
        if "post_processor" in given:
            _check_inserted_ids(tok, result)
        if given.get("pattern") is not None:
            result = with_pattern(result, given["pattern"])
        if "chat_template" in given:
            result = _with_chat_template(result, given["chat_template"])
        if given.get("remove"):
            _check_written_tokens(tok, result, tokens.as_list(given["remove"], "remove"))
        if "model_max_length" in given:
            result = _with_limit(result, given["model_max_length"])
    return result


def _check_inserted_ids(tok: Tokenizer, result: spec.Spec) -> None:
    """A post-processor gives each token twice, by name and by id. A file's own slip may stay."""
    inserted = template_tokens(result)
    ids = token_ids(result, [item.token for item in inserted])
    own = template_tokens(internals(tok).spec)
    slips = {(item.token, item.id) for item in own if tok.token_to_id(item.token) != item.id}
    for item in inserted:
        if (actual := ids.get(item.token)) != item.id and (item.token, item.id) not in slips:
            fact = f"has id {actual}. Give that id."
            if actual is None:
                fact = "is not in the vocabulary. Add it in the same call."
            raise Invalid(f"post_processor inserts id {item.id} for {item.token!r}, which {fact}")


def _check_written_tokens(tok: Tokenizer, result: spec.Spec, removed: Iterable[str]) -> None:
    added = [
        {token.content for token in each.added_tokens} for each in (internals(tok).spec, result)
    ]
    if not (gone := (added[0] - added[1]).intersection(removed)) or not result.chat_templates:
        return
    text = "".join([*result.chat_templates.values(), *trial_chats(tok, result)])
    for token in sorted(token for token in gone if token in text):
        raise Invalid(
            f"{token!r} is written by the chat template, so it must stay. "
            "Give a chat_template without it."
        )


def _with_chat_template(source: spec.Spec, template: Any) -> spec.Spec:
    if template is None:
        return replace(source, chat_templates={})
    if not isinstance(template, str):
        raise TypeError(f"chat_template must be a str or None, not {type(template).__name__}.")
    try:
        compile_template(check_text(template, "chat_template"))
    except TemplateSyntaxError as error:
        raise Invalid(f"chat_template is no valid Jinja. Line {error.lineno}: {error}") from None
    return replace(source, chat_templates={**source.chat_templates, "default": template})


def _with_limit(source: spec.Spec, limit: Any) -> spec.Spec:
    if limit is not None:
        limit = whole_number(limit, "model_max_length")
        require_within(limit, "model_max_length", 1, MAX_COUNT - 1, "None means no limit.")
    truncation = source.truncation
    # This one was not stored: it only says which side the model's limit cuts.
    if truncation == spec.Truncation(source.model_max_length or spec.MAX_ID, direction="Left"):
        truncation = spec.Truncation(limit or spec.MAX_ID, direction="Left")
    return replace(source, model_max_length=limit, truncation=truncation)
