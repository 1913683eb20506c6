"""Folders without a tokenizer.json against the transformers class that they ask for."""

import json

import pytest
import transformers

import resources
import tokwidget as tw
from format_checks import assert_like_transformers, awkward_texts, make_folder, natural_texts
from tokwidget.samples import sample_path

BERT = ("google-bert/bert-base-uncased", "vocab.txt")
CASED = ("google-bert/bert-base-cased", "vocab.txt")
MPNET = ("sentence-transformers/all-mpnet-base-v2", "vocab.txt")
GPT2 = ("openai-community/gpt2", "vocab.json", "merges.txt")
ROBERTA = ("FacebookAI/roberta-base", "vocab.json", "merges.txt")
CLIP = ("clip", "vocab.json", "merges.txt")
MISTRAL = ("mistral-v0.3", "tokenizer.model")
XLNET = ("xlnet", "spiece.model")
T5 = ("google-t5/t5-small", "spiece.model")
WHISPER_TOKENS = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def paths(source, *names):
    folder = resources.hub(source) if "/" in source else resources.shared(f"tokenizers/{source}")
    return [folder / name for name in names]


def check(folder, kind, **options):
    reference = getattr(transformers, f"{kind}Tokenizer").from_pretrained(folder)
    tok = tw.load(folder)
    texts = [*natural_texts()[::10], *awkward_texts(reference.get_added_vocab(), 80)]
    assert_like_transformers(tok, reference, texts, **options)
    assert tok.vocab_size == len(reference.get_vocab())
    return tok, reference


@pytest.mark.parametrize(
    ("kind", "source", "options"),
    [
        ("Bert", BERT, {"clean_up_tokenization_spaces": True}),
        ("DistilBert", CASED, {"do_lower_case": False, "tokenize_chinese_chars": False}),
        ("MPNet", MPNET, {"strip_accents": False}),
        ("GPT2", GPT2, {"add_bos_token": True, "pad_token": "<pad>", "add_prefix_space": True}),
        ("GPTNeoX", GPT2, {}),
        ("Qwen2", GPT2, {"additional_special_tokens": ["<|im_start|>"]}),
        ("Whisper", GPT2, {"extra_special_tokens": WHISPER_TOKENS, "language": "en"}),
        ("Deberta", GPT2, {}),
        ("Roberta", ROBERTA, {}),
        ("CLIP", CLIP, {}),
        ("Llama", MISTRAL, {"add_bos_token": True}),
        ("Gemma", MISTRAL, {}),
        ("T5", T5, {}),
        ("XLMRoberta", T5, {}),
        ("Camembert", T5, {}),
        ("XLNet", XLNET, {}),
        ("Albert", XLNET, {}),
        ("DebertaV2", XLNET, {"unk_token": "<unk>", "split_by_punct": True}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_class(kind, source, options, tmp_path):
    config = {"tokenizer_class": f"{kind}Tokenizer", **options}
    folder = make_folder(tmp_path, paths(*source), tokenizer_config=config)
    if source[1].endswith(".model"):
        names = getattr(transformers, config["tokenizer_class"]).vocab_files_names
        path = (folder / source[1]).rename(folder / names.get("vocab_file", source[1]))
        if kind == "Albert":
            # The class needs these two pieces in the file.
            path.write_bytes(
                path.read_bytes().replace(b"<cls>", b"[CLS]").replace(b"<sep>", b"[SEP]")
            )
    # Precompiled's offsets are compared where a deletion at the start can be told apart.
    tok, reference = check(folder, kind, offsets=source not in (T5, XLNET))
    roles = {f"{role}_token": token for role, token in tok.special_tokens.items()}
    assert roles == reference.special_tokens_map


def test_older_side_files_and_model_type(tmp_path):
    folder = make_folder(
        tmp_path,
        paths(*BERT),
        config={"model_type": "bert"},
        added_tokens={"Covid": 30522, "<sp>": 30523},
        special_tokens_map={
            "mask_token": {"content": "[MASK]", "lstrip": True},
            "additional_special_tokens": ["<sp>"],
        },
    )
    tok, _ = check(folder, "Bert")
    assert any("do_lower_case" in note for note in tok.notes)


@pytest.mark.parametrize(
    ("source", "kind", "text", "tokens"),
    [
        (BERT, "Bert", "Hello", ["[CLS]", "hello", "[SEP]"]),
        (CASED, "Bert", "Hello", ["[CLS]", "Hello", "[SEP]"]),
        (GPT2, "GPT2", "a b", ["a", "Ġb"]),
        (ROBERTA, "Roberta", "a b", ["<s>", "a", "Ġb", "</s>"]),
        (CLIP, "CLIP", "A", ["<|startoftext|>", "a</w>", "<|endoftext|>"]),
    ],
)
def test_class_is_guessed_with_a_note(source, kind, text, tokens, tmp_path):
    folder = make_folder(tmp_path, paths(*source))
    for path in (folder, folder / source[-1]):
        tok = tw.load(path)
        assert tok.encode(text).tokens == tokens
        assert f"{kind}Tokenizer" in tok.notes[0]


def test_sentencepiece_file_with_no_class(tmp_path):
    folder = make_folder(tmp_path, paths(*MISTRAL), config={"model_type": "llama"})
    tok, reference = tw.load(folder), transformers.AutoTokenizer.from_pretrained(folder)
    for text in (" ", " a  b", "a<s>b", "[INST] 𐐷 [/INST]"):
        assert tok.encode(text).ids == reference.encode(text), text
    assert "class" in tok.notes[0]


def test_esm(tmp_path):
    entries = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVMKTCBD.-", "<null_1>", "<mask>"]
    (tmp_path / "vocab.txt").write_text("\n".join(entries))
    check(make_folder(tmp_path, config={"model_type": "esm"}), "Esm")


def test_wav2vec2_by_hub_name():
    name = "facebook/wav2vec2-base-960h"
    reference = transformers.Wav2Vec2CTCTokenizer.from_pretrained(resources.hub(name))
    tok = tw.load(name)
    texts = [*natural_texts(), *awkward_texts(reference.get_vocab()), "BOOKKEEPER", "RED FOX"]
    assert_like_transformers(tok, reference, texts, skips=[False])
    assert "|" not in tok.special_tokens.values()
    assert tok.encode("RED FOX").special_tokens_mask == [0] * 7
    assert tok.decode(tok.encode("<s>HEL<pad>LO ALL").ids) == "HELLO AL"


def test_ctc_sample_with_a_vocabulary(tmp_path):
    config = json.loads(sample_path("arabic-ctc").read_text())
    vocab = {token["content"]: int(i) for i, token in config["added_tokens_decoder"].items()}
    free = [i for i in range(73) if i not in vocab.values()]
    vocab |= dict(zip("|abtkxyzMKT", free, strict=False))
    folder = make_folder(tmp_path, tokenizer_config=config, vocab=vocab)
    tok, _ = check(folder, "Wav2Vec2CTC", skips=[False])
    assert tw.load(folder / "tokenizer_config.json").encode("kaa").ids == tok.encode("kaa").ids


def test_ctc_nested_by_language(tmp_path):
    letters = {"<pad>": 0, "<unk>": 1, "|": 2, "A": 3, "B": 4, "SS": 5, "S": 6}
    vocab = {"eng": {"<pad>": 0, "x": 1}, "deu": letters}
    config = {"tokenizer_class": "Wav2Vec2CTCTokenizer", "do_lower_case": True}
    with pytest.raises(tw.TokwidgetError, match=r"target_lang.*'eng', 'deu'"):
        tw.load(make_folder(tmp_path, tokenizer_config=config, vocab=vocab))
    make_folder(tmp_path, tokenizer_config=config | {"target_lang": "deu"})
    check(tmp_path, "Wav2Vec2CTC", skips=[False])


@pytest.mark.parametrize(
    ("letters", "options"),
    [
        ("k abcxyzé'-^]\\", {"pad_token": "k"}),
        ("_ abcMTß", {"pad_token": "_", "add_blank": False}),
        (["<pad>", *" abcM"], {"normalize": False}),
    ],
)
def test_vits(letters, options, tmp_path):
    config = {"tokenizer_class": "VitsTokenizer", "phonemize": False, **options}
    vocab = {letter: i for i, letter in enumerate(letters)}
    # Skipping special tokens, the reference takes the blanks out twice.
    skips = [False] if options.get("add_blank", True) else [False, True]
    folder = make_folder(tmp_path, tokenizer_config=config, vocab=vocab)
    tok, _ = check(folder, "Vits", skips=skips)
    assert tok.decode(tok.encode("a cab").ids) == "a cab"


def test_vits_decodes_the_letter_that_is_its_blank_and_skips_the_unknown(tmp_path):
    config = {"tokenizer_class": "VitsTokenizer", "phonemize": False, "pad_token": "k"}
    vocab = {"k": 0, "a": 1, "b": 2, "<unk>": 3}
    tok = tw.load(make_folder(tmp_path, tokenizer_config=config, vocab=vocab))
    assert tok.decode([0, 2, 0, 3, 0, 1, 0, 0, 0]) == "bak"
