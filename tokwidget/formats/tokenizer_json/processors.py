"""The post-processor, truncation and padding of a tokenizer.json."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import get_args

from tokwidget import spec
from tokwidget.formats.fields import Fields, check_integer, check_text, damaged, wrong
from tokwidget.formats.tokenizer_json.stages import (
    Content,
    byte_level,
    component_type,
    flatten,
    sequence,
)
from tokwidget.formats.vocab import model_ids

TemplatePart = spec.TemplateText | spec.TemplateToken
# Format 2.0's templates give ids without their tokens.
Speller = Callable[[int], str]

_PLAIN_PAIR = (spec.TemplateText("A"), spec.TemplateText("B", 1))
_TEXT_A, _TEXT_B = ({"Sequence": {"id": name, "type_id": n}} for n, name in enumerate("AB"))
# Type -> all its options, with example values.
EXAMPLES: dict[str, Content] = {
    "TemplateProcessing": {"single": [_TEXT_A], "pair": [_TEXT_A, _TEXT_B], "special_tokens": {}},
    "BertProcessing": {"cls": ["[CLS]", 101], "sep": ["[SEP]", 102]},
    "RobertaProcessing": {
        "cls": ["<s>", 0],
        "sep": ["</s>", 2],
        "trim_offsets": True,
        "add_prefix_space": False,
    },
    "ByteLevel": {"add_prefix_space": False, "trim_offsets": True, "use_regex": True},
}


def read_post_processors(root: Fields, tokenizer: spec.Spec) -> tuple[spec.PostProcessor, ...]:
    added = {token.id: token.content for token in tokenizer.added_tokens}

    @functools.cache
    def model_tokens() -> dict[int, str]:
        return {token_id: token for token, token_id in model_ids(tokenizer.model).items()}

    def spell(token_id: int) -> str:
        return added.get(token_id) or model_tokens().get(token_id, "")

    return tuple(
        processor
        for fields in flatten(root, "post_processor")
        for processor in _read_processor(fields, spell)
    )


def _bert_template(cls: spec.TemplateToken, sep: spec.TemplateToken) -> spec.Template:
    single = (cls, spec.TemplateText("A", follows_token=True), sep)
    second = (spec.TemplateText("B", 1), spec.TemplateToken(sep.id, sep.token, 1))
    return spec.Template(single, single + second)


def _roberta_template(cls: spec.TemplateToken, sep: spec.TemplateToken) -> spec.Template:
    single = (cls, spec.TemplateText("A", follows_token=True), sep)
    return spec.Template(single, (*single, sep, spec.TemplateText("B", follows_token=True), sep))


def _read_processor(fields: Fields, spell: Speller) -> Iterator[spec.PostProcessor]:
    kind = component_type(fields)
    if "type" not in fields and "trim_offsets" in fields:
        kind = "RobertaProcessing"
    if kind in ("ByteLevel", "RobertaProcessing") and fields.flag("trim_offsets", True):
        yield spec.TrimOffsets(fields.flag("add_prefix_space", True))
    if kind == "RobertaProcessing":
        yield _roberta_template(read_token(fields, "cls"), read_token(fields, "sep"))
    elif kind == "BertProcessing":
        yield _bert_template(read_token(fields, "cls"), read_token(fields, "sep"))
    elif kind == "TemplateProcessing":
        single = tuple(_read_parts(fields, "single", spell))
        pair = tuple(_read_parts(fields, "pair", spell)) if "pair" in fields else ()
        # One that would drop a text counts as none: single texts work, and a pair is refused.
        texts = {part.sequence for part in pair if isinstance(part, spec.TemplateText)}
        yield spec.Template(single, pair if len(texts) == 2 else None)
    elif kind != "ByteLevel":
        raise fields.unknown_type()


def read_token(fields: Fields, key: str) -> spec.TemplateToken:
    pair, where = fields.items(key), fields.path(key)
    if len(pair) != 2:
        raise wrong(where, pair, "[token, id]")
    return spec.TemplateToken(check_integer(pair[1], where), check_text(pair[0], where))


def _read_parts(template: Fields, key: str, spell: Speller) -> Iterator[TemplatePart]:
    for part in template.children(key):
        if "Sequence" in part:
            text = part.child("Sequence")
            yield spec.TemplateText(text.choice("id", "AB"), text.id("type_id", 0))
        elif "seq" in part:
            yield spec.TemplateText(part.choice("seq", "AB"), part.id("type_id", 0))
        elif "ids" in part:
            for token_id in _read_ids(part):
                yield spec.TemplateToken(token_id, spell(token_id), part.id("type_id", 0))
        else:
            use = part.child("SpecialToken")
            special = template.child("special_tokens").child(use.text("id"))
            ids, tokens = _read_ids(special), special.items("tokens")
            if len(ids) != len(tokens):
                raise damaged(f"{special.where} has {len(ids)} ids for {len(tokens)} tokens")
            for token_id, token in zip(ids, tokens, strict=True):
                token = check_text(token, special.path("tokens"))
                yield spec.TemplateToken(token_id, token, use.id("type_id", 0))


def _read_ids(fields: Fields) -> list[int]:
    return [check_integer(value, f"an id in {fields.where}") for value in fields.items("ids")]


def read_truncation(root: Fields) -> spec.Truncation | None:
    if "truncation" not in root:
        return None
    fields = root.child("truncation")
    return spec.Truncation(
        fields.count("max_length"),
        fields.choice("strategy", ("LongestFirst", "OnlyFirst", "OnlySecond"), "LongestFirst"),
        fields.choice("direction", get_args(spec.Direction), "Right"),
        fields.count("stride", 0),
    )


def read_padding(root: Fields) -> spec.Padding | None:
    if "padding" not in root:
        return None
    fields = root.child("padding")
    if isinstance(fields.get("strategy", ""), str):
        fields.choice("strategy", ("BatchLongest",), "BatchLongest")
        length = None
    else:
        length = fields.child("strategy").id("Fixed")
    return spec.Padding(
        fields.id("pad_id", 0),
        fields.text("pad_token", "[PAD]"),
        length,
        fields.id("pad_to_multiple_of", 0) or None,
        fields.id("pad_type_id", 0),
        fields.choice("direction", get_args(spec.Direction), "Right"),
    )


def post_processor_content(processors: Sequence[spec.PostProcessor]) -> Content | None:
    members: list[Content] = []
    for processor in processors:
        if isinstance(processor, spec.TrimOffsets):
            members.append(
                byte_level(processor.add_prefix_space, trim_offsets=True, use_regex=True)
            )
            continue
        content = _named_template(processor) or _template(processor)
        if content["type"] == "RobertaProcessing" and members and "use_regex" in members[-1]:
            content |= {"trim_offsets": True, "add_prefix_space": members.pop()["add_prefix_space"]}
        members.append(content)
    return sequence("post_processor", members)


def _named_template(template: spec.Template) -> Content | None:
    """Bert and Roberta processing, which alone join a token to the text that follows it."""
    match template:
        case spec.Template(
            (spec.TemplateToken() as cls, spec.TemplateText(follows_token=True), sep),
            (*_, spec.TemplateText(follows_token=is_roberta), _),
        ) if isinstance(sep, spec.TemplateToken):
            tokens = {"sep": [sep.token, sep.id], "cls": [cls.token, cls.id]}
            if not is_roberta:
                return {"type": "BertProcessing", **tokens}
            untrimmed = {"trim_offsets": False, "add_prefix_space": False}
            return {"type": "RobertaProcessing", **tokens, **untrimmed}
    return None


def _template(template: spec.Template) -> Content:
    specials: dict[str, Content] = {}

    def part(item: spec.TemplateText | spec.TemplateToken) -> Content:
        if isinstance(item, spec.TemplateText):
            return {"Sequence": {"id": item.sequence, "type_id": item.type_id}}
        key = item.token
        if key in specials and specials[key]["ids"] != [item.id]:
            key = f"{key} {item.id}"
        specials[key] = {"id": key, "ids": [item.id], "tokens": [item.token]}
        return {"SpecialToken": {"id": key, "type_id": item.type_id}}

    return {
        "type": "TemplateProcessing",
        "single": list(map(part, template.single)),
        # The format demands one.
        "pair": list(map(part, _PLAIN_PAIR if template.pair is None else template.pair)),
        "special_tokens": specials,
    }


def truncation_content(tokenizer: spec.Spec) -> Content | None:
    """`tokenizers` applies it unasked, so one that only stands for a side goes to the config."""
    side_only = spec.Truncation(tokenizer.model_max_length or spec.MAX_ID, direction="Left")
    truncation = tokenizer.truncation
    return None if truncation is None or truncation == side_only else asdict(truncation)


def padding_content(tokenizer: spec.Spec) -> Content | None:
    padding = tokenizer.padding
    if padding is None:
        return None
    side_only = spec.Padding(padding.pad_id, padding.pad_token, direction="Left")
    if padding == side_only and tokenizer.special_tokens.get("pad") == padding.pad_token:
        return None
    content = asdict(padding)
    length = content.pop("length")
    return {"strategy": "BatchLongest" if length is None else {"Fixed": length}, **content}
