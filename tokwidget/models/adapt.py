"""`tw.adapt_model`: carries a new vocabulary into a model's weights.

Which tensors go by token is not guessed from their names or sizes. The model's class is built again
without weights, once with its own config and once with another `vocab_size`: the tensors whose
shapes differ go by token. The same comparison gives the numbers that modules keep from their
config, such as `padding_idx`. So the result is what `from_pretrained` builds from the new config.

Everything new is made before anything is replaced, so a refusal leaves the model as it was.
"""

import copy
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError
from tokwidget.formats.saving.speech import timestamp_fault
from tokwidget.models.config_ids import ConfigIds, nested_configs
from tokwidget.models.embeddings import ADAPTED_TO, Embeddings, embeddings_of, has_base, token_table
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.id_map import id_map
from tokwidget.tokenizer.loading import load

_BLOCK_ROWS = 1024
# A matrix with spare rows is taken to be padded to a power of two between these.
_LEAST_MULTIPLE, _GREATEST_MULTIPLE = 8, 1024
_SAMPLED_ROWS = 256


class _Assignment(NamedTuple):
    owner: Any
    name: str
    value: Any


class _RowSources(NamedTuple):
    """New row r is the mean of the old rows ids[first[r]:first[r + 1]]."""

    ids: NDArray[np.int64]
    first: NDArray[np.int64]

    @classmethod
    def of(cls, lists: list[list[int]]) -> "_RowSources":
        first = np.append(0, np.cumsum(list(map(len, lists))))
        return cls(np.fromiter(chain.from_iterable(lists), np.int64, first[-1]), first)


def adapt_model(model: Any, old: Any, new: Any) -> Any:
    """Change a model so that it takes the ids of the tokenizer `new` in place of those of `old`.

    Each row of the embeddings, the head and its bias becomes the mean of the old rows that `id_map`
    gives, so a token that both have keeps its row. The token ids in the configs follow.

    Args:
        model: A PyTorch model of `transformers`, or a module that holds one, such as a
            `SentenceTransformer`. It is changed, and returned.
        old: The model's tokenizer, or anything that `load` takes.
        new: The tokenizer that it is to have.
    """
    old, new = load(old), load(new)
    found = embeddings_of(model, old)
    core = found.model
    pieces: dict[Any, list[int]] = id_map(old, new).to_dict()
    rows = _row_count(found.rows, *(len(internals(tok).vocabulary.tokens) for tok in (old, new)))
    skeleton = _skeleton(core, core.config)
    axes = _axes_by_token(model, found, skeleton)
    has_timestamps = hasattr(getattr(core, "generation_config", None), "no_timestamps_token_id")
    if has_timestamps and (fault := timestamp_fault(internals(new).spec)):
        raise TokwidgetError(f"{new.name}: {fault}")

    ids, config = ConfigIds(old, new, pieces), copy.deepcopy(core.config)
    ids.follow(config)
    _set_size(config, found.rows, rows)
    changes = list(_position_changes(found, config))
    changes += _module_changes(core, skeleton, config)
    changes += _config_changes(core.config, config)
    changes += _generation_changes(core, ids)
    changes += _tokenizer_changes(model, old, new)

    sources = _RowSources.of(_old_rows(old, pieces, found.rows, rows))
    # By the address of the old tensor, so that tied ones stay tied.
    made: dict[int, Any] = {}
    for name, axis in axes.items():
        owner, attribute = _owner(core, name)
        table = getattr(owner, attribute)
        if table.data_ptr() not in made:
            made[table.data_ptr()] = _like(table, _means(table, axis, sources))
        changes.append(_Assignment(owner, attribute, made[table.data_ptr()]))

    for owner, attribute, value in changes:
        setattr(owner, attribute, value)
    setattr(core, ADAPTED_TO, internals(new).vocabulary.tokens)
    return model


def _row_count(rows: int, old_size: int, new_size: int) -> int:
    """The rows of the new matrix. A padded one keeps its size if it can, and else its multiple.

    >>> _row_count(50257, 50257, 51000), _row_count(50304, 50257, 50300)
    (51000, 50304)
    >>> _row_count(50304, 50257, 51000)
    51072
    """
    if rows > old_size and old_size <= new_size <= rows:
        return rows
    multiple = min(rows & -rows, _GREATEST_MULTIPLE)
    if rows <= old_size or multiple < _LEAST_MULTIPLE:
        return new_size
    return -(-new_size // multiple) * multiple


def _old_rows(old: Tokenizer, pieces: dict[int, list[int]], rows: int, new_rows: int) -> list:
    """For each new row, the old rows to average.

    A row without a token, such as padding, starts from the old rows that had none, since the model
    has learned not to predict those. If there were none, it starts from an even sample of all.
    """
    spare = set(range(rows)).difference(internals(old).vocabulary.ids)
    filler = sorted(spare)[:_SAMPLED_ROWS] or list(range(0, rows, -(-rows // _SAMPLED_ROWS)))
    return [
        [id for id in pieces.get(row, ()) if id < rows] or ([row] if row in spare else filler)
        for row in range(new_rows)
    ]


def _means(table: Any, axis: int, sources: _RowSources) -> Any:
    import torch

    shape = list(table.shape)
    shape[axis] = rows = len(sources.first) - 1
    result = table.new_empty(shape)
    old, new = table.detach().movedim(axis, 0), result.movedim(axis, 0)
    wide = torch.promote_types(table.dtype, torch.float32)
    for start in range(0, rows, _BLOCK_ROWS):
        first = sources.first[start : start + _BLOCK_ROWS + 1]
        counts = np.diff(first)
        sums = torch.zeros(len(counts), *old.shape[1:], dtype=wide, device=old.device)
        # The k-th piece of every row that has one, so that no more than a block is ever held.
        for k in range(counts.max()):
            chosen = np.flatnonzero(counts > k)
            sums[chosen] += old[sources.ids[first[chosen] + k]]
        divisors = torch.from_numpy(counts).to(sums.device).view(-1, *[1] * (old.ndim - 1))
        new[start : start + len(counts)] = sums.div_(divisors)
    return result


def _like(old: Any, data: Any) -> Any:
    import torch

    is_parameter = isinstance(old, torch.nn.Parameter)
    return torch.nn.Parameter(data, old.requires_grad) if is_parameter else data


def _axes_by_token(holder: Any, found: Embeddings, skeleton: Any) -> dict[str, int]:
    """By the name of each tensor that goes by token, the axis that does."""
    core, larger = found.model, copy.deepcopy(found.model.config)
    if getattr(core.config, "quantization_config", None):
        raise _refusal(found, "its weights are quantised", "Adapt it first, and then quantise it.")
    _set_size(larger, found.rows, found.rows + 1)
    before, after = _tensors(skeleton), _tensors(_skeleton(core, larger))
    axes = {
        name: axis
        for name, tensor in before.items()
        for axis, size in enumerate(tensor.shape)
        if size != after[name].shape[axis]
    }
    own = _tensors(core)
    for name, axis in axes.items():
        if not _is_plain(own.get(name)) or own[name].shape[axis] != found.rows:
            cause = f"{name} is quantised, offloaded, wrapped by an adapter or of another size"
            raise _refusal(found, cause, "Adapt the plain model first, with its weights in memory.")
    models = (module for module in core.modules() if has_base(module, "PreTrainedModel"))
    tables = [found.head, *map(token_table, models)]
    known = {id(table.weight) for table in tables if table is not None}
    carried = {id(own[name]) for name in axes if id(own[name]) in known or name.endswith("bias")}
    # What the class builds in the same size for any vocabulary has that size by chance.
    unrelated = {id(own[name]) for name in before.keys() - axes.keys() if name in own} - known
    for name, tensor in _tensors(holder).items():
        goes_by_token = id(tensor) in known or found.rows in tensor.shape
        if goes_by_token and id(tensor) not in carried | unrelated:
            cause = f"{name} is another table by token, whose rows it cannot work out"
            raise _refusal(found, cause, "Rebuild the tables yourself, from tw.id_map(old, new).")
    return axes


def _is_plain(tensor: Any) -> bool:
    is_ordinary = type(tensor).__name__ in ("Parameter", "Tensor", "Buffer")
    return is_ordinary and tensor.is_floating_point() and tensor.itemsize > 1 and not tensor.is_meta


def _set_size(config: Any, rows: int, new_rows: int) -> None:
    for part in nested_configs(config):
        sizes = {
            key: size
            for key, size in vars(part).items()
            if "vocab_size" in key and key != "type_vocab_size" and isinstance(size, int)
        }
        if rows not in sizes.values():
            continue
        for key, size in sizes.items():
            if size != rows:
                raise TokwidgetError(
                    f"This model has another table by token, with {size:,} rows ({key}). "
                    "Rebuild its tables yourself, from tw.id_map(old, new)."
                )
            setattr(part, key, new_rows)


def _position_changes(found: Embeddings, config: Any) -> Iterator[_Assignment]:
    """RoBERTa numbers its positions from the pad id on, so their rows move when that does.

    The limit in `config`, the copy that the model is to get, moves by as much.
    """
    import torch

    core = found.model
    tables = {
        name: module
        for name, module in core.named_modules()
        if "position" in name and getattr(module, "padding_idx", None) is not None
    }
    if not tables or (old_pad := core.config.pad_token_id) == (new_pad := config.pad_token_id):
        return
    config.max_position_embeddings += new_pad - old_pad
    skeleton = _skeleton(core, config)
    for name, table in tables.items():
        follows = skeleton.get_submodule(name).padding_idx == new_pad
        if type(table) is not torch.nn.Embedding or not follows or table.padding_idx != old_pad:
            cause = f"its positions depend on the pad id, which would be {new_pad}"
            raise _refusal(found, cause, f"Keep the pad token at id {old_pad}.")
        length = table.num_embeddings + new_pad - old_pad
        moved = table.weight.new_zeros(length, table.embedding_dim)
        moved[new_pad:] = table.weight.detach()[old_pad:]
        yield _Assignment(table, "weight", _like(table.weight, moved))
        owner, _ = _owner(core, name)
        places = torch.arange(length, device=moved.device)[None]
        for buffer, value in (("position_ids", places), ("token_type_ids", places * 0)):
            if hasattr(owner, buffer):
                yield _Assignment(owner, buffer, value)


def _module_changes(core: Any, skeleton: Any, config: Any) -> list[_Assignment]:
    """The numbers that the modules would have taken from `config`."""
    models = (skeleton, _skeleton(core, config), core)
    before, after, own = (dict(each.named_modules(remove_duplicate=False)) for each in models)
    return [
        _Assignment(own[name], attribute, value)
        for name in after.keys() & own.keys()
        for attribute, value in vars(after[name]).items()
        if isinstance(value, int | None) and value != vars(before[name]).get(attribute)
    ]


def _config_changes(config: Any, changed: Any) -> Iterator[_Assignment]:
    """The modules share the config and its parts, so those are changed in place."""
    for part, new in zip(nested_configs(config), nested_configs(changed), strict=True):
        for key, value in vars(new).items():
            if isinstance(value, int | list | dict | None) and value != vars(part).get(key):
                yield _Assignment(part, key, value)


def _generation_changes(core: Any, ids: ConfigIds) -> Iterator[_Assignment]:
    configs = (vars(module).get("generation_config") for module in core.modules())
    for config in {id(config): config for config in configs if config is not None}.values():
        ids.follow(changed := copy.deepcopy(config))
        yield from _config_changes(config, changed)


def _tokenizer_changes(holder: Any, old: Tokenizer, new: Tokenizer) -> Iterator[_Assignment]:
    """A `SentenceTransformer` tokenizes for itself, and would go on with the old ids."""
    for module in holder.modules():
        for attribute, own in vars(module).items():
            if has_base(own, "PreTrainedTokenizerBase"):
                from transformers import AutoTokenizer

                settings = ("model_max_length", "padding_side", "truncation_side")
                kept = {name: getattr(own, name) for name in settings}
                if new.model_max_length not in (None, old.model_max_length):
                    kept["model_max_length"] = new.model_max_length
                with tempfile.TemporaryDirectory() as folder:
                    theirs = AutoTokenizer.from_pretrained(new.save(folder), **kept)
                yield _Assignment(module, attribute, theirs)


def _skeleton(core: Any, config: Any) -> Any:
    """The model as its class builds it from `config`, without memory for weights."""
    import torch

    with torch.device("meta"):
        return type(core)(copy.deepcopy(config))


def _tensors(module: Any) -> dict[str, Any]:
    every = {"remove_duplicate": False}
    return dict(chain(module.named_parameters(**every), module.named_buffers(**every)))


def _owner(core: Any, name: str) -> tuple[Any, str]:
    path, _, attribute = name.rpartition(".")
    return core.get_submodule(path), attribute


def _refusal(found: Embeddings, cause: str, way_out: str) -> TokwidgetError:
    return TokwidgetError(f"adapt_model cannot carry this {found.name} over: {cause}. {way_out}")
