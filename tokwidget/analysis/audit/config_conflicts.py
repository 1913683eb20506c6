"""Where a folder's settings and its model's configs break training or generation."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import compress, count
from typing import Any

from tokwidget import spec as specs
from tokwidget.analysis.repairs import Repair, stages_argument
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.model_configs import conflict, model_config_conflicts
from tokwidget.wording import quoted

# One that the vocabulary has needs no new embedding row.
_PAD_TOKENS = ("<pad>", "[PAD]", "<|pad|>", "<|finetune_right_pad_id|>", "<|endoftext|>")


def config_conflicts(tok: Tokenizer) -> Iterator[Finding]:
    spec = internals(tok).spec
    for token, detail in spec.remarks.conflicts:
        yield conflict(tok.token_to_id(token), token, detail)
    ids = internals(tok).vocabulary.id_of
    if (pad := spec.special_tokens.get("pad")) and pad == spec.special_tokens.get("eos"):
        yield conflict(
            tok.token_to_id(pad),
            pad,
            "both the pad and the eos token: training that masks padding by its id masks every "
            "end of text too, so the model never learns to stop",
            {"pad": next((t for t in _PAD_TOKENS if t != pad and t in ids), "<pad>")},
        )
    yield from _eos_that_ends_no_turn(tok)
    yield from model_config_conflicts(internals(tok), spec.remarks.model_configs)
    yield from _wrong_template_ids(tok)


def _eos_that_ends_no_turn(tok: Tokenizer) -> Iterator[Finding]:
    spec = internals(tok).spec
    if not (tok.chat_template and (eos := spec.special_tokens.get("eos"))):
        return
    # Jinja is slow to import, and most tokenizers have no template.
    from tokwidget.chat.renderer import Renderer

    try:
        note = Renderer(spec, {"add_generation_prompt": False}, datetime.now()).eos_note
    except TokwidgetError:
        # A template that cannot run says so when it is used.
        return
    if note:
        detail, closing = note.text[0].lower() + note.text[1:].rstrip("."), _closing_token(tok)
        yield conflict(tok.token_to_id(eos), eos, detail, {"eos": closing} if closing else None)


def _closing_token(tok: Tokenizer) -> str | None:
    """The last added token of an answer, such as `<|im_end|>`."""
    messages = [{"role": role, "content": "Yes."} for role in ("user", "assistant")]
    try:
        chat = tok.chat(messages, add_generation_prompt=False)
        answer = list(compress(chat.ids, chat.assistant_mask))
    except TokwidgetError:
        return None
    added = internals(tok).vocabulary.added
    return next((added[id].content for id in reversed(answer) if id in added), None)


def _wrong_template_ids(tok: Tokenizer) -> Iterator[Finding]:
    """A post-processor stores each token with its id, and nothing checks the two together."""
    source, vocabulary = internals(tok).spec, internals(tok).vocabulary
    templates = [step for step in source.post_processors if isinstance(step, specs.Template)]
    items = (item for each in templates for item in (*each.single, *(each.pair or ())))
    wrong = {
        item.token: item.id
        for item in items
        if isinstance(item, specs.TemplateToken)
        and item.id != tok.token_to_id(item.token)
        and item.token != tok.id_to_token(item.id)
    }
    if not wrong or source.lacks_vocabulary:
        return
    absent = [token for token in wrong if token not in vocabulary.id_of]
    ids = vocabulary.id_of | dict(zip(absent, count(len(vocabulary.tokens))))

    def corrected(items: tuple[Any, ...] | None) -> Any:
        return items and tuple(
            replace(item, id=ids[item.token]) if getattr(item, "token", None) in wrong else item
            for item in items
        )

    stages = tuple(
        specs.Template(corrected(step.single), corrected(step.pair)) if step in templates else step
        for step in source.post_processors
    )
    added = {"add": [{"content": token, "special": True} for token in absent]} if absent else {}
    stated = stages_argument(replace(source, post_processors=stages), "post_processor")
    for token, id in wrong.items():
        holder = tok.id_to_token(id)
        detail = f"the post-processor inserts it as id {id}, which " + (
            "no token has" if holder is None else f"belongs to {quoted(holder)}"
        )
        call = Repair({**added, "post_processor": stated}).call()
        yield Finding("config_conflict", "flaw", detail, call, id, token)
