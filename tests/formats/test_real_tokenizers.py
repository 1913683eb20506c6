"""Published tokenizer.json files against `tokenizers`."""

import csv
import json

import pytest
import tokenizers
import transformers

import resources
import tokwidget as tw
from format_checks import assert_decodes_alike, awkward_texts, natural_texts

FOLDERS = "clip deepseek-v3 gpt-oss mistral-v0.1-legacy mistral-v0.3 qwen3 xlnet"
SMALL = (
    "big-dna-old-decoder bpe-hash-suffix dna-gena-split labse-cut-vocab latex-untyped-bpe "
    "lyrics-multilingual minilm-trunc-pad minimind-chinese nucleotide-lowercase progen2-bytelevel "
    "protein-bpe-nomerges protein-split-invert protein-tranception smiles-bpe-nopretok "
    "smiles-wordlevel-nopretok smiles-wordlevel-regex sql-nfkc-metaspace tts-tortoise"
)
HUB_NAMES = [
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "sentence-transformers/all-mpnet-base-v2",
]


def reported_texts(name):
    with resources.shared("conformance/reported.tsv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    return [json.loads(text) for _, tokenizer, text in rows if name.endswith(f"/{tokenizer}")]


def has_true_offsets(reference, text):
    """They slide where BPE drops a character, and where Precompiled deletes the first one."""
    normalize = reference.normalizer.normalize_str if reference.normalizer else str
    model = reference.model
    if isinstance(model, tokenizers.models.Unigram):
        stretches = [text, *(text[end:] for _, end in reference.encode(text).offsets)]
        return all(normalize(stretch[:1]) for stretch in stretches if stretch)
    if not isinstance(model, tokenizers.models.BPE) or model.unk_token:
        return True
    words = [normalize(text)]
    if reference.pre_tokenizer:
        words = [word for word, _ in reference.pre_tokenizer.pre_tokenize_str(words[0])]
    suffixes = {"", model.end_of_word_suffix or ""}
    letters = {letter + suffix for letter in set("".join(words)) for suffix in suffixes}
    return all(model.token_to_id(letter) is not None for letter in letters)


def assert_like_tokenizers(tok, reference, extra_texts=()):
    reference.no_truncation()
    reference.no_padding()
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    for text in [*extra_texts, *natural_texts(), *awkward_texts(added)]:
        try:
            expected = reference.encode(text)
        except Exception:
            with pytest.raises(tw.TokwidgetError, match="unknown"):
                tok.encode(text)
            continue
        actual = tok.encode(text)
        assert (actual.ids, actual.tokens) == (expected.ids, expected.tokens), text
        assert actual.offsets == expected.offsets or not has_true_offsets(reference, text), text
        assert_decodes_alike(tok, reference, actual.ids)


@pytest.mark.parametrize("name", FOLDERS.split())
def test_folder(name):
    folder = resources.shared(f"tokenizers/{name}")
    reference = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert_like_tokenizers(tw.load(folder), reference)


@pytest.mark.parametrize("name", SMALL.split())
def test_small_file(name):
    path = resources.shared(f"tokenizers/small/{name}.json")
    assert_like_tokenizers(tw.load(path), tokenizers.Tokenizer.from_file(str(path)))


@pytest.mark.parametrize("name", HUB_NAMES)
def test_hub_name(name):
    reference = tokenizers.Tokenizer.from_file(str(resources.hub(name) / "tokenizer.json"))
    config = resources.hub(name) / "tokenizer_config.json"
    if config.is_file() and json.loads(config.read_bytes()).get("clean_up_tokenization_spaces"):
        cleaned = transformers.AutoTokenizer.from_pretrained(resources.hub(name))
        plain = reference.decode
        reference.decode = lambda *a, **k: cleaned.clean_up_tokenization(plain(*a, **k))
    # The run of g has Unigram paths that only the rounding of scores decides between.
    assert_like_tokenizers(tw.load(name), reference, [*reported_texts(name), "ggggg"])


def test_model_with_only_a_vocabulary_takes_the_configured_unknown_token():
    name = "onnx-community/Kokoro-82M-v1.0-ONNX"
    config = json.loads((resources.hub(name) / "tokenizer.json").read_text(encoding="utf-8"))
    config["model"] |= {"type": "WordLevel", "unk_token": "$"}
    config["post_processor"]["pair"] = config["post_processor"]["single"]
    reference = tokenizers.Tokenizer.from_str(json.dumps(config))
    # As transformers does with a token that has a role.
    reference.add_special_tokens(["$"])
    assert_like_tokenizers(tw.load(name), reference, ["həlˈoʊ wˈɜːld"])


def test_reported_faults_of_other_kinds():
    folder = resources.hub("openai-community/gpt2")
    reference = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    gpt2 = tw.load(folder)
    assert gpt2.encode("z" * 200_000).ids == reference.encode("z" * 200_000).ids
    prefixed = transformers.AutoTokenizer.from_pretrained(
        resources.hub("FacebookAI/roberta-base"), add_prefix_space=True
    )
    for text in reported_texts("/roberta-base"):
        expected = prefixed(text, return_offsets_mapping=True)["offset_mapping"]
        if text.startswith("<s>Kiln"):
            # The reference trims the `K` in place of the space that was inserted before it.
            expected[2] = (3, 6)
        assert tw.load(prefixed).encode(text).offsets == expected


def test_merges_that_name_missing_tokens_are_refused():
    with pytest.raises(tw.TokwidgetError, match=r"toy-swift\.json: a merge names the token 'off'"):
        tw.load(resources.shared("tokenizers/small/toy-swift.json"))


def test_absent_unknown_token_is_noted():
    tok = tw.load(resources.shared("tokenizers/small/labse-cut-vocab.json"))
    assert any("[UNK]" in note and "missing" in note for note in tok.notes)
