"""Folders against AutoTokenizer: followed on request, and otherwise never left in silence."""

import ast
import json
import re

import pytest
import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer
from transformers.models.auto import tokenization_auto

import resources
import tokwidget as tw
from format_checks import assert_decodes_alike, awkward_texts, make_folder, train_pieces
from tokwidget.formats.classes import auto_tokenizer, catalog
from tokwidget.tokenizer import internals

TEXTS = awkward_texts(count=40)
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "[CLS]", "[SEP]", "[UNK]", "<|endoftext|>"]
EXAMPLE = re.compile(r"texts: (.*) is (\[.*\]|an error) here, and (\[.*\]) there", re.S)


def differences(tok):
    notes = internals(tok).spec.remarks.notes
    return [note.text for note in notes if note.kind in ("auto_tokenizer", "ties")]


def trained(model, trainer, **stages):
    stored = tokenizers.Tokenizer(model)
    for stage, component in stages.items():
        setattr(stored, stage, component)
    stored.train_from_iterator(TEXTS[:30], trainer)
    stored.add_tokens([tokenizers.AddedToken("ACGT", rstrip=True)])
    stored.post_processor = processors.TemplateProcessing(
        "<s> $A", "<s> $A $B", [("<s>", stored.token_to_id("<s>"))]
    )
    return stored


@pytest.fixture(scope="module")
def stored():
    options = {"vocab_size": 400, "special_tokens": SPECIAL, "show_progress": False}
    marked = {"pre_tokenizer": pre_tokenizers.Metaspace(), "decoder": decoders.Metaspace()}
    trainers = tokenizers.trainers
    return {
        "bytes": trained(
            models.BPE(),
            trainers.BpeTrainer(**options),
            pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
            decoder=decoders.ByteLevel(),
        ),
        "merges": trained(models.BPE(unk_token="<unk>"), trainers.BpeTrainer(**options), **marked),
        "scores": trained(
            models.Unigram(),
            trainers.UnigramTrainer(unk_token="<unk>", **options),
            normalizer=normalizers.NFKC(),
            **marked,
        ),
        "words": trained(
            models.WordPiece(),
            trainers.WordPieceTrainer(**options),
            pre_tokenizer=pre_tokenizers.Whitespace(),
        ),
    }


def save(folder, stored, settings, **others):
    return make_folder(
        folder, tokenizer=json.loads(stored.to_str()), tokenizer_config=settings, **others
    )


def check(source):
    """Returns the example of the note, if there is one."""
    reference = AutoTokenizer.from_pretrained(source)
    tok, follower = tw.load(source), tw.load(source, as_transformers=True)
    texts = [*TEXTS, *awkward_texts(reference.get_added_vocab(), 30)]
    for text in texts:
        ids = reference(text).input_ids
        assert follower.encode(text).ids == ids, text
        assert_decodes_alike(follower, reference, ids)
    assert follower.encode("a b", "c").ids == reference("a b", "c").input_ids
    assert not differences(follower)
    notes = differences(tok)
    if not notes:
        assert [tok.encode(text).ids for text in texts] == reference(texts).input_ids
        return None
    quoted, _, theirs = EXAMPLE.search(notes[0]).groups()
    example = ast.literal_eval(quoted)
    ids = reference(example).input_ids
    assert tok.encode(example).ids != ids
    assert str(ids).startswith(theirs.removesuffix(", …]"))
    return example


WHISPER = {"extra_special_tokens": ["<|startoftranscript|>", "<|notimestamps|>"]}
MASK = {"content": "<mask>", "lstrip": True, "special": True, "normalized": False}
CASES = [
    *((kind, "bytes", {}) for kind in ("GPT2", "GPTNeoX", "Qwen2", "Qwen3_5", "Cohere", "CLIP")),
    *((kind, "bytes", {"add_prefix_space": True}) for kind in ("Roberta", "Deberta", "CodeGen")),
    ("Whisper", "bytes", WHISPER),
    ("Qwen2", "bytes", {"added_tokens_decoder": {"900": MASK}, "mask_token": "<mask>"}),
    ("Llama", "bytes", {}),
    ("Llama", "merges", {"legacy": True, "add_eos_token": True}),
    ("Llama", "merges", {"add_prefix_space": False, "split_special_tokens": True}),
    ("Gemma", "merges", {}),
    ("Nllb", "merges", {"src_lang": "fra_Latn"}),
    ("Nllb", "merges", {"legacy_behaviour": True, "additional_special_tokens": ["eng_Latn"]}),
    *((kind, "scores", {}) for kind in ("T5", "XLMRoberta", "Camembert", "XLNet", "Albert")),
    ("DebertaV2", "scores", {"unk_token": "<unk>", "do_lower_case": True}),
    ("MBart", "scores", {"src_lang": "ro_RO"}),
    ("MBart50", "scores", {}),
    ("Bert", "words", {"added_tokens_decoder": {}}),
    ("MPNet", "words", {"do_lower_case": False}),
    ("PreTrained", "words", {"clean_up_tokenization_spaces": True, "pad_token": "<new>"}),
    ("PreTrained", "merges", {"added_tokens_decoder": {"900": MASK}}),
    ("Homemade", "bytes", {"additional_special_tokens": ["<a>", "the"], "eos_token": "he"}),
]


@pytest.mark.parametrize(("kind", "model", "options"), CASES, ids=[case[0] for case in CASES])
def test_class_around_a_tokenizer_json(kind, model, options, stored, tmp_path):
    check(save(tmp_path, stored[model], {"tokenizer_class": f"{kind}TokenizerFast", **options}))


def test_every_class_that_rebuilds_is_tried():
    assert set(auto_tokenizer.REBUILT[1:]) <= {case[0] for case in CASES}


@pytest.mark.parametrize(
    ("model_type", "kind", "differs"),
    [
        ("llama", "LlamaTokenizer", True),
        ("phi3", "LlamaTokenizer", False),
        ("mistral", "LlamaTokenizer", False),
        ("qwen2", "PreTrainedTokenizerFast", True),
        ("gpt2", "PreTrainedTokenizerFast", False),
        ("gemma", None, True),
        ("gpt_bigcode", None, False),
    ],
)
def test_the_model_type_has_a_say(model_type, kind, differs, stored, tmp_path):
    settings = {"tokenizer_class": kind}
    folder = save(tmp_path, stored["merges"], settings, config={"model_type": model_type})
    assert (check(folder) is not None) == differs


def test_the_catalog_is_that_of_transformers():
    def class_of(model_type):
        name = tokenization_auto.TOKENIZER_MAPPING_NAMES.get(model_type) or ""
        return name.removesuffix("Fast").removesuffix("Tokenizer")

    for kind, model_types in catalog.FOLLOWED.items():
        names = {kind, *catalog.ALIASES.get(kind, "").split()}
        assert set(map(class_of, model_types.split())) <= names
    assert set(map(class_of, catalog.CLASSLESS_TYPES.split())) == {"TokenizersBackend"}


@pytest.mark.parametrize(
    ("source", "differs"),
    [
        ("openai-community/gpt2", False),
        ("google-bert/bert-base-uncased", False),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", True),
        ("google-t5/t5-small", True),
    ],
)
def test_hub_repository(source, differs):
    assert (check(resources.hub(source)) is not None) == differs


def test_legacy_mistral_differs_after_a_leading_space():
    assert check(resources.shared("tokenizers/mistral-v0.1-legacy")).startswith(" ")


@pytest.mark.parametrize("options", [{}, {"legacy": False, "add_bos_token": True}])
@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_sentencepiece_file_that_gets_no_class(model_type, options, tmp_path):
    settings = {"tokenizer_class": "LlamaTokenizer", **options}
    make_folder(tmp_path, tokenizer_config=settings, config={"model_type": "mistral"})
    pieces = train_pieces(model_type=model_type, user_defined_symbols=["##"])
    (tmp_path / "tokenizer.model").write_bytes(pieces)
    assert check(tmp_path) is not None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tokenizer_class": "PegasusTokenizer"}, "PegasusTokenizer"),
        ({"auto_map": {"AutoTokenizer": ["mine.Mine", None]}}, "own code"),
        ({"tokenizer_class": "T5Tokenizer"}, "class"),
    ],
)
def test_a_class_that_cannot_be_followed(settings, cause, stored, tmp_path):
    folder = save(tmp_path, stored["merges"], settings)
    assert re.search(f"{cause}.*may differ", tw.load(folder).notes[0])
    with pytest.raises(tw.TokwidgetError, match=cause):
        tw.load(folder, as_transformers=True)


def test_a_python_class_ignores_the_tokenizer_json(stored, tmp_path):
    vocab = {"<pad>": 0, "<unk>": 1, "|": 2, "a": 3, "<s>": 4, "</s>": 5}
    settings = {"tokenizer_class": "Wav2Vec2CTCTokenizer", "added_tokens_decoder": {}}
    folder = save(tmp_path, stored["words"], settings, vocab=vocab)
    assert "as_transformers" in tw.load(folder).notes[-1]
    expected = AutoTokenizer.from_pretrained(folder)("a b").input_ids
    assert tw.load(folder, as_transformers=True).encode("a b").ids == expected == [3, 2, 1]


def test_sources_that_auto_tokenizer_does_not_take(stored, tmp_path):
    folder = save(tmp_path, stored["words"], {})
    words = make_folder(tmp_path / "words")
    (words / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    for source in (folder / "tokenizer.json", words, stored["words"], tw.load(folder)):
        with pytest.raises(tw.TokwidgetError, match=r"as_transformers|folder"):
            tw.load(source, as_transformers=True)
    live = AutoTokenizer.from_pretrained(folder)
    assert tw.load(live, as_transformers=True).encode("the").ids == live("the").input_ids


@pytest.mark.parametrize(
    ("settings", "direction"),
    [
        ({"truncation_side": "left", "padding_side": "left"}, "right"),
        ({"truncation_side": "right", "padding_side": "right"}, "left"),
        ({}, "left"),
        ({"tokenizer_class": "GemmaTokenizer"}, None),
        ({"tokenizer_class": "GemmaTokenizer"}, "right"),
    ],
)
def test_sides(settings, direction, stored, tmp_path):
    sided = tokenizers.Tokenizer.from_str(stored["merges"].to_str())
    if direction:
        sided.enable_truncation(9, direction=direction)
        sided.enable_padding(direction=direction, pad_id=0, pad_token="<s>")
    folder = save(tmp_path, sided, {"pad_token": "<pad>", **settings})
    reference = AutoTokenizer.from_pretrained(folder)
    options = {"truncation": True, "padding": "max_length", "max_length": 4}
    for follow in (False, True):
        tok = tw.load(folder, as_transformers=follow)
        for text in ("▁a", "▁a▁b▁c▁x▁y"):
            assert tok.encode(text, **options).ids == reference(text, **options).input_ids


@pytest.mark.parametrize("configured", [False, True])
@pytest.mark.parametrize("asked", [None, False, True])
def test_split_special_tokens(configured, asked, stored, tmp_path):
    settings = {"split_special_tokens": configured, "additional_special_tokens": ["<new>"]}
    folder = save(tmp_path, stored["bytes"], settings)
    tok, text = tw.load(folder, split_special_tokens=asked), "a</s><new> ACGT b"
    expected = AutoTokenizer.from_pretrained(folder)(text, split_special_tokens=asked).input_ids
    assert tok.encode(text).ids == expected
    assert not tok.notes
