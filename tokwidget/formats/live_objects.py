"""Objects of other libraries, as they are now. None of those libraries is imported here."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats import files
from tokwidget.formats.fields import Invalid
from tokwidget.formats.folders import read_folder
from tokwidget.formats.overlay import apply_settings, split_special, with_cleanup
from tokwidget.formats.sentencepiece import check_unused, parse_sentencepiece, read_sentencepiece
from tokwidget.formats.settings import SPELLINGS_FILE, LoadRequest, parse_settings
from tokwidget.formats.tekken import read_tekkenizer
from tokwidget.formats.tiktoken_ranks import read_ranks
from tokwidget.formats.tokenizer_json.reading import read_tokenizer_json

_TRANSFORMERS_OPTIONS = (
    "chat_template",
    "model_max_length",
    "padding_side",
    "truncation_side",
    "clean_up_tokenization_spaces",
    "split_special_tokens",
    # For `save`: what the model takes, and the options of the classes that it keeps.
    "model_input_names",
    "language",
    "task",
    "predict_timestamps",
    "src_lang",
    "tgt_lang",
    "legacy_behaviour",
)


def read_object(source: Any, name: str) -> spec.Spec:
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "tokenizers" in libraries and hasattr(source, "to_str"):
        return _read_tokenizers(source, name)
    if "tokenizers" in libraries and type(source).__name__ == "CompiledTokenizer":
        # 1.0's CompiledTokenizer gives its JSON only to pickle.
        text = source.__reduce__()[1][0].decode()
        return read_tokenizer_json(files.parse_json(text), name, exact_scores=True)
    if "mistral_common" in libraries or type(source).__name__ == "MistralCommonBackend":
        return _read_mistral(source, name)
    if "transformers" in libraries and hasattr(source, "backend_tokenizer"):
        return _read_backed(source, name)
    if "transformers" in libraries and hasattr(source, "added_tokens_decoder"):
        return _read_saved(source, name)
    if "transformers" in libraries and hasattr(source, "tokenizer"):
        return read_object(source.tokenizer, name)
    if "tiktoken" in libraries:
        # tiktoken has no public way to these, and documents them for building an encoding.
        held = vars(source)
        return read_ranks(held["_mergeable_ranks"], name, held["_pat_str"], held["_special_tokens"])
    if "sentencepiece" in libraries and hasattr(source, "serialized_model_proto"):
        check_unused(file := parse_sentencepiece(source.serialized_model_proto()))
        return read_sentencepiece(file, name)
    raise TypeError(
        "A tokenizer source is a path, a name, a parsed config, or a tokenizers, transformers, "
        f"tiktoken or mistral-common object, not {type(source).__name__}."
    )


def _read_mistral(source: Any, name: str) -> spec.Spec:
    """`mistral-common` wraps its tokenizer in two objects, and `transformers` in a third."""
    for wrapped in ("tokenizer", "instruct_tokenizer", "tokenizer"):
        source = getattr(source, wrapped, source)
    if hasattr(source, "id_to_byte_piece") and hasattr(source, "num_special_tokens"):
        return read_tekkenizer(source, name)
    raise Invalid("it holds no Tekken tokenizer. Pass the path of its SentencePiece .model file.")


def _read_tokenizers(source: Any, name: str) -> spec.Spec:
    try:
        text = source.to_str()
    except Exception:  # the type that `tokenizers` raises
        raise Invalid(
            "it has a custom Python component, which cannot be read. Use built-in components."
        ) from None
    tokenizer = read_tokenizer_json(files.parse_json(text), name, exact_scores=True)
    if getattr(source, "encode_special_tokens", False):
        return split_special(tokenizer, True)
    return tokenizer


def _read_backed(source: Any, name: str) -> spec.Spec:
    """A transformers tokenizer around a `tokenizers` one."""
    backend = source.backend_tokenizer
    tokenizer = _read_tokenizers(backend, name)
    options = {key: getattr(source, key, None) for key in _TRANSFORMERS_OPTIONS}
    options["tokenizer_class"] = type(source).__name__
    named = list(source.special_tokens_map.values())
    options["additional_special_tokens"] = [t for t in source.all_special_tokens if t not in named]
    settings = parse_settings(options | source.special_tokens_map)
    if spellings := getattr(source, "english_spelling_normalizer", None):
        settings.kept_files[SPELLINGS_FILE] = json.dumps(spellings).encode()
    model, decoders = tokenizer.model, with_cleanup(tokenizer, settings).decoders
    if isinstance(model, spec.BPE) and model.end_of_word_suffix and "decode" in vars(backend):
        # CLIP's class replaces the backend's method with one that ends in this stage.
        decoders = (*(decoders or ()), spec.WordEnds(model.end_of_word_suffix))
    # The backend's truncation, padding and splitting are only what the latest call left there.
    tokenizer = replace(tokenizer, decoders=decoders, truncation=None, padding=None)
    tokenizer = split_special(tokenizer, bool(source.split_special_tokens))
    return apply_settings(tokenizer, settings, settings.named_tokens({}))


def _read_saved(source: Any, name: str) -> spec.Spec:
    """A pure-Python transformers tokenizer, whose state only its own files describe."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            source.save_pretrained(folder)
            return read_folder(Path(folder), LoadRequest(name))
        except (TokwidgetError, NotImplementedError):
            raise Invalid(
                f"{type(source).__name__} tokenizes with Python code of its own, which is not "
                "supported. Pass a tokenizer that `tokenizers` backs, or its vocabulary file."
            ) from None
