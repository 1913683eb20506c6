"""A tokenizer's stages of one role, as the list of dicts that `edit` takes, and back.

A stage that tokenizer.json cannot write exactly, or a character map, which is too long to read, is
given by its type alone: `{"type": "Precompiled"}` means the one that the tokenizer has.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokwidget import spec
from tokwidget.formats.fields import Fields, Invalid, brief
from tokwidget.formats.tokenizer_json import processors, stages
from tokwidget.formats.tokenizer_json.stages import ROLES, Content


def _examples(role: str) -> dict[str, Content]:
    if role == "post_processor":
        return processors.EXAMPLES
    contents = (stages.stage_content(row, role) for row in spec.STAGE_TYPES[role].values())
    return {content.pop("type"): content for content in contents}


# Role -> type -> all its options, with example values.
STAGE_TYPES = {role: _examples(role) for role in ROLES}
# Keys that older files write, and that the readers understand or can do without.
_OLDER_KEYS = {
    "Metaspace": ("add_prefix_space", "str_rep"),
    "ByteLevel": ("add_prefix_space", "trim_offsets", "use_regex"),
}


def stage_dicts(tokenizer: spec.Spec, role: str) -> list[Content]:
    """One dict for each stage that the `Spec` has in this role."""
    return [
        _written(tokenizer, role, stage) or {"type": type(stage).__name__}
        for stage in _stages(tokenizer, role)
    ]


def as_dicts(given: Any, role: str) -> list[Content] | None:
    """What a user gives for a role, as a flat list of plain dicts. None stays None."""
    if given is None:
        return None
    members = given if isinstance(given, list | tuple) else [given]
    sequence = {"type": "Sequence", ROLES[role][1]: [_as_dict(each, role) for each in members]}
    flat = stages.flatten(Fields({role: sequence}), role)
    return [dict(fields.values) for fields in flat]


def with_stages(tokenizer: spec.Spec, role: str, given: Any) -> spec.Spec:
    dicts = as_dicts(given, role)
    if dicts is None:
        return _holding(tokenizer, role, None if role == "decoder" else ())
    unwritten = [s for s in _stages(tokenizer, role) if not _written(tokenizer, role, s)]
    result: list[Any] = []
    for content in dicts:
        own = next((s for s in unwritten if content == {"type": type(s).__name__}), None)
        if own is None:
            result += _read_checked(tokenizer, role, content)
        else:
            unwritten.remove(own)
            result.append(own)
    return _holding(tokenizer, role, tuple(result))


def _stages(tokenizer: spec.Spec, role: str) -> Sequence[Any]:
    return getattr(tokenizer, ROLES[role][0]) or ()


def _holding(tokenizer: spec.Spec, role: str, held: Any) -> spec.Spec:
    return replace(tokenizer, **{ROLES[role][0]: held})


def _as_dict(stage: Any, role: str) -> Mapping[str, Any]:
    if isinstance(stage, Mapping):
        return stage
    if not type(stage).__module__.startswith("tokenizers"):
        example = next(iter(STAGE_TYPES[role]))
        raise TypeError(
            f'{role} must be a dict such as {{"type": "{example}"}}, a `tokenizers` component, '
            f"a list of those or None, not {type(stage).__name__}."
        )
    try:
        # A component pickles as the JSON that tokenizer.json has for it.
        return json.loads(stage.__getstate__())
    except Exception:  # the type that `tokenizers` raises
        raise Invalid(f"{role} has a custom Python component. Use built-in ones.") from None


def _read_checked(tokenizer: spec.Spec, role: str, content: Content) -> Sequence[Any]:
    """A file's reader passes over a key that it does not know. Here that is a slip of the pen."""
    kind, types = content.get("type"), STAGE_TYPES[role]
    if not isinstance(kind, str) or kind not in types:
        raise Invalid(f"{brief(kind)} is no type of {role}. Choose from {', '.join(types)}.")
    example = f"For example: {json.dumps({'type': kind, **types[kind]}, ensure_ascii=False)}"
    for key in content.keys() - {"type", *types[kind], *_OLDER_KEYS.get(kind, ())}:
        raise Invalid(f"the {role} {kind} has no option {brief(key)}. {example}")
    try:
        read = _read(tokenizer, role, content)
    except Invalid as fault:
        raise Invalid(f"in {kind}, {fault.cause}. {example}") from None
    if kind == "Precompiled" and not read:
        raise Invalid(f"it has no Precompiled {role} to keep. Give a precompiled_charsmap.")
    if "pair" in content and any(stage.pair is None for stage in read):
        raise Invalid(f"the template for a pair lacks sequence A or B. {example}")
    return read


def _read(tokenizer: spec.Spec, role: str, content: Content) -> Sequence[Any]:
    root = Fields({role: content})
    if role == "post_processor":
        return processors.read_post_processors(root, tokenizer)
    return stages.read_stages(root, role)


def _written(tokenizer: spec.Spec, role: str, stage: Any) -> Content | None:
    """None unless reading the dict gives that very stage back."""
    alone = _holding(spec.Spec(tokenizer.name, tokenizer.model), role, (stage,))
    with suppress(Invalid):
        if role == "post_processor":
            content = processors.post_processor_content([stage])
            if content and isinstance(stage, spec.Template) and stage.pair is None:
                del content["pair"]
        else:
            content = (
                stages.decoder_content(alone)
                if role == "decoder"
                else stages.stage_contents(alone)[role]
            )
        is_short = content and not isinstance(stage, spec.Precompiled)
        if content and is_short and _read(tokenizer, role, content) == (stage,):
            return content
    return None
