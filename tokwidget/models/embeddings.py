"""Finds a model's tables by token, and checks that a tokenizer's ids are their rows."""

import contextlib
from collections.abc import Sequence
from operator import ne
from pathlib import Path
from typing import Any, NamedTuple

from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.wording import quoted

# The attribute in which `adapt_model` leaves a model's new tokens. A copy of the model has it too.
ADAPTED_TO = "_tokwidget_tokens"
# Released models have up to 2.4% more rows than tokens.
_SPARE_SHARE, _SPARE_ROWS = 1 / 32, 256
# BERT's spare tokens, which users rename, are 3% of its vocabulary.
_RENAMED_SHARE = 0.05


class Embeddings(NamedTuple):
    # The model of `transformers`, without what holds it.
    model: Any
    # The modules that read and write ids. A speech model may lack the first, an encoder the second.
    inputs: Any
    head: Any
    rows: int

    @property
    def name(self) -> str:
        return type(self.model).__name__

    @property
    def is_tied(self) -> bool:
        tables = [module.weight for module in (self.inputs, self.head) if module is not None]
        return tables[0].data_ptr() == tables[-1].data_ptr()


def has_base(value: Any, name: str) -> bool:
    """`isinstance`, without importing the class's library."""
    return any(base.__name__ == name for base in type(value).__mro__)


def embeddings_of(holder: Any, tok: Tokenizer) -> Embeddings:
    """Those of a model, or of the one that a module holds. `tok` must be that model's."""
    model = _held_model(holder)
    inputs = token_table(model)
    head = model.get_output_embeddings() or getattr(model, "lm_head", None)
    head = head if hasattr(head, "out_features") else None
    if inputs is None and head is None:
        raise TokwidgetError(
            f"{type(model).__name__} has no row for each token. Pass a model that reads or writes "
            "text."
        )
    rows = head.out_features if inputs is None else inputs.num_embeddings  # type: ignore[union-attr]
    found = Embeddings(model, inputs, head, rows)
    if cause := _misfit(found, tok):
        raise TokwidgetError(
            f"{tok.name} is not the tokenizer of this {found.name}: {cause}. Pass the model's own "
            "tokenizer, or give the model this one with tw.adapt_model(model, own, this)."
        )
    return found


def token_table(model: Any) -> Any:
    """The input embeddings, or None where the input is sound or pictures."""
    with contextlib.suppress(NotImplementedError, AttributeError):
        if hasattr(table := model.get_input_embeddings(), "num_embeddings"):
            return table
    return None


def _held_model(holder: Any) -> Any:
    modules = holder.modules() if has_base(holder, "Module") else ()
    models = [module for module in modules if has_base(module, "PreTrainedModel")]
    if not models:
        raise TypeError(
            f"A model must be a PyTorch model of transformers, not {type(holder).__name__}. "
            "Load it first, as with AutoModelForCausalLM.from_pretrained(name)."
        )
    if not set(models[0].modules()).issuperset(models):
        raise TokwidgetError(f"This {type(holder).__name__} holds several models. Pass one.")
    return models[0]


def _misfit(found: Embeddings, tok: Tokenizer) -> str | None:
    """Why the ids of `tok` cannot be the model's."""
    vocabulary, rows = internals(tok).vocabulary, found.rows
    tokens = vocabulary.tokens
    sizes = f"its ids go up to {len(tokens) - 1:,}, and the model has {rows:,} rows"
    if not _fits(tok, rows):
        return sizes
    if adapted := getattr(found.model, ADAPTED_TO, None):
        is_shorter = len(tokens) < len(adapted)
        changed = is_shorter or _difference(tokens, adapted)
        return "the model has been adapted to another one" if changed else None
    # One of another size has been saved over the model's own.
    if (own := _checkpoint_tokenizer(found.model)) and _fits(own, rows):
        return _difference(tokens, internals(own).vocabulary.tokens)
    # Spare rows are padding, or else the tokens of a larger vocabulary. The config tells which.
    if rows > len(tokens) and (found.model.name_or_path or rows % 8):
        config = found.model.config.get_text_config()
        stated = [getattr(config, f"{role}_token_id", None) for role in ("bos", "eos", "pad")]
        ids = [id for id in stated if isinstance(id, int) and 0 <= id < rows]
        if ids and not any(id < len(tokens) and vocabulary.kind(id) != "normal" for id in ids):
            return f"{sizes} and a special token at id {ids[0]:,}"
    return None


def _fits(tok: Tokenizer, rows: int) -> bool:
    vocabulary = internals(tok).vocabulary
    tokens = vocabulary.tokens
    # Some released tokenizers end in a special token that their model never got.
    if any(tokens[id] and vocabulary.kind(id) != "special" for id in range(rows, len(tokens))):
        return False
    return rows - len(tokens) <= max(rows * _SPARE_SHARE, min(_SPARE_ROWS, len(tokens)))


def _difference(tokens: Sequence[str | None], own: Sequence[str | None]) -> str | None:
    differs = list(map(ne, tokens, own))
    if sum(differs) <= max(len(differs) * _RENAMED_SHARE, 8):
        return None
    id = differs.index(True)
    return (
        f"{sum(differs):,} ids stand for other tokens, such as {id:,} for "
        f"{quoted(tokens[id] or '')} and not {quoted(own[id] or '')}"
    )


def _checkpoint_tokenizer(model: Any) -> Tokenizer | None:
    """The one that lies on this disk beside the model's weights, if one does."""
    from huggingface_hub import try_to_load_from_cache

    with contextlib.suppress(TokwidgetError, ValueError, OSError):
        config = Path(model.name_or_path, "config.json")
        if model.name_or_path and not config.exists():
            config = Path(str(try_to_load_from_cache(model.name_or_path, config.name)))
        if model.name_or_path and config.exists():
            return load(config.parent)
    return None
