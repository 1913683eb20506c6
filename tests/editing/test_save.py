"""`save`: every reader gives the tokenizer's ids, or the cause is named and nothing is written."""

import contextlib
import dataclasses
import json
import random
import warnings

import pytest
import tiktoken
import tokenizers
from transformers import AutoTokenizer

import tokwidget as tw
from format_checks import awkward_texts, make_folder
from pipeline_comparison import NoAnswer, asking_the_reference
from random_pipelines import random_case
from resources import ROOT, corpus, hub, shared
from tiny_configs import WHITESPACE, added, bpe, config, unigram
from tokwidget import spec
from tokwidget.tokenizer import internals

MESSAGES = [{"role": "user", "content": "Bonjour"}]
TINY = config(bpe(["a", "b", "ab"], ["a b"]), pre_tokenizer=WHITESPACE)


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except tw.TokwidgetError:
        return "refused"


def assert_reads_back(tok, folder):
    assert tok.save(folder) == folder
    ours, auto = tw.load(folder), AutoTokenizer.from_pretrained(folder)
    plain = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    plain.no_padding()
    plain.no_truncation()
    assert len(ours) == len(auto) == len(tok)
    for text in awkward_texts([t.content for t in internals(tok).spec.added_tokens], 40):
        if (encoding := outcome(tok.encode, text)) == "refused":
            continue
        ids = encoding.ids
        assert ours.encode(text).ids == plain.encode(text).ids == auto(text).input_ids == ids, text
        assert ours.decode(ids) == tok.decode(ids)
        decoder = auto if auto.clean_up_tokenization_spaces else plain
        assert decoder.decode(ids, False) == tok.decode(ids, skip_special_tokens=False)
    if tok.chat_template:
        rendered = auto.apply_chat_template(MESSAGES, tokenize=False, add_generation_prompt=True)
        assert ours.chat(MESSAGES).text == rendered == tok.chat(MESSAGES).text
    return auto


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-cased",
        "google-t5/t5-small",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "facebook/wav2vec2-base-960h",
    ],
)
def test_hub_tokenizers(name, tmp_path):
    auto = assert_reads_back(tw.load(hub(name)), tmp_path)
    assert ("token_type_ids" in auto("A")) == ("bert" in name)


@pytest.mark.parametrize(
    "name", ["clip/vocab.json", "tiktoken/cl100k_base.tiktoken", "gguf/gpt-2.gguf"]
)
def test_other_formats(name, tmp_path):
    # Their stages and tied ranks are the point, and three readers of a full vocabulary are slow.
    assert_reads_back(tw.prune(shared(f"tokenizers/{name}"), vocab_size=5000), tmp_path)


@pytest.mark.parametrize("special", [{"<é>": 261}, {"<end>": 300}], ids=["literal", "gap"])
def test_tiktoken_ties_and_special_tokens(special, tmp_path):
    ranks = {bytes([byte]): byte for byte in range(256)}
    ranks |= {token: 256 + i for i, token in enumerate([b"aa", b"ab", b"bc", b"abc", b"aaa"])}
    source = tiktoken.Encoding(
        "tiny", pat_str=r"\S+|\s", mergeable_ranks=ranks, special_tokens=special
    )
    auto = assert_reads_back(tw.load(source), tmp_path)
    text = "aaaaabcabc xabc<é>aaa<end>"
    assert auto(text).input_ids == source.encode(text, allowed_special="all")


def test_small_tokenizers_and_samples(tmp_path):
    sources = [*shared("tokenizers/small").glob("*.json"), *set(tw.SAMPLES) - {"arabic-ctc"}]
    loaded = [tok for source in sources if (tok := outcome(tw.load, source)) != "refused"]
    assert len(loaded) > 20
    for number, tok in enumerate(loaded):
        assert_reads_back(tok, tmp_path / str(number))


@pytest.mark.parametrize(
    "source",
    [lambda: hub("HuggingFaceTB/SmolLM2-135M-Instruct"), lambda: shared("tokenizers/qwen3")],
    ids=["added-first", "added-last"],
)
def test_changed_tokenizers(source, tmp_path):
    texts = corpus("multilingual")[::300]
    pruned = tw.prune(source(), vocab_size=3000)
    extended = tw.extend(pruned, texts, 200)
    for tok in (pruned, extended, tw.prune(extended, texts[:3]), tw.train(texts, 900, like=pruned)):
        assert_reads_back(tok, tmp_path / tok.name)


def test_random_pipelines_and_conformance_cases(tmp_path):
    rng, cases = random.Random(9), []
    for name in ("format-1", "format-2"):
        lines = (ROOT / "tests" / "data" / f"{name}.jsonl").read_text("utf-8").strip().split("\n")
        cases += [(case["tokenizer"], [case["text"]]) for case in map(json.loads, lines[::2])]
    while len(cases) < 300:
        with contextlib.suppress(NoAnswer), asking_the_reference():
            cases.append(random_case(rng))
    saved = 0
    for source, texts in cases:
        with warnings.catch_warnings(action="ignore"):
            tok = outcome(tw.load, source)
            if tok == "refused" or outcome(tok.save, tmp_path, overwrite=True) == "refused":
                assert tok == "refused" or source["version"] == "2.0", source
                continue
        tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        again, saved = tw.load(tmp_path), saved + 1
        for text in texts:
            assert described(again, text) == described(tok, text), source
    assert saved > 250


def described(tok, text):
    encoding = outcome(tok.encode, text, truncation=True, padding=True)
    if encoding == "refused":
        return None
    return encoding.ids, encoding.type_ids, encoding.offsets, tok.decode(encoding.ids)


def test_scores_keep_their_last_bit(tmp_path):
    rng = random.Random(4)
    tok = tw.load(config(unigram((f"p{i}", -20 * rng.random()) for i in range(3000))))
    again = tw.load(tok.save(tmp_path))
    assert again.vocab()["score"].tolist() == tok.vocab()["score"].tolist()


def test_settings_survive(tmp_path):
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "auto_map": {"AutoTokenizer": ["code.Tokenizer", None]},
        "chat_template": [
            {"name": n, "template": n + "{{ pad_token }}"} for n in ("default", "../x")
        ],
        "model_max_length": 3,
        "pad_token": "<pad>",
        "additional_special_tokens": ["<more>"],
        "padding_side": "left",
        "truncation_side": "left",
        "temperature": 0.25,
    }
    tokens = [added(3, "<pad>", special=True), added(4, "<more>", special=True)]
    source = make_folder(
        tmp_path / "old", tokenizer=TINY | {"added_tokens": tokens}, tokenizer_config=settings
    )
    auto = assert_reads_back(tw.load(source), tmp_path / "new")
    assert (auto.padding_side, auto.truncation_side, auto.model_max_length) == ("left", "left", 3)
    assert (auto.init_kwargs["temperature"], len(auto.chat_template)) == (0.25, 2)
    assert sorted(auto.all_special_tokens) == ["<more>", "<pad>"]
    assert tw.load(tmp_path / "new").encode("a a b b", truncation=True).ids == [0, 1, 1]
    # A side alone must not make `tokenizers` truncate.
    plain = tokenizers.Tokenizer.from_file(str(tmp_path / "new" / "tokenizer.json"))
    assert plain.encode("a a b b").ids == [0, 0, 1, 1]


def test_a_class_that_does_more_than_give_ids_goes_only_on_request(tmp_path):
    settings = {"tokenizer_class": "LayoutLMv3Tokenizer", "model_max_length": 9}
    tok = tw.load(make_folder(tmp_path, tokenizer=TINY, tokenizer_config=settings))
    with pytest.raises(tw.TokwidgetError, match=r"LayoutLMv3Tokenizer.*boxes") as error:
        tok.save(tmp_path / "new")
    classless = eval(str(error.value).split("`")[-2], {"tw": tw, "tok": tok})
    assert assert_reads_back(classless, tmp_path / "new").model_max_length == 9
    make_folder(tmp_path, tokenizer_config={"tokenizer_class": "PegasusTokenizer"})
    assert_reads_back(tw.load(tmp_path), tmp_path / "plain")


def test_no_reader_of_a_saved_folder_skips_merges_at_random(tmp_path):
    assert_reads_back(tw.load(TINY | {"model": TINY["model"] | {"dropout": 0.9}}), tmp_path)


def test_a_role_that_would_be_lost_is_refused(tmp_path):
    tok = tw.load(TINY | {"role_to_token": {"eos_token": "ab"}})
    with pytest.raises(tw.TokwidgetError, match="eos token 'ab' is not an added token") as error:
        tok.save(tmp_path)
    assert assert_reads_back(eval(str(error.value).split("`")[-2]), tmp_path).eos_token == "ab"


@pytest.mark.parametrize("role", ["unk", "cls", "mask"])
def test_a_cleared_role_stays_cleared(role, tmp_path):
    tok = tw.edit("protein-wordpiece", special_tokens={"mask": "[MASK]", "cls": "[CLS]"})
    tok = tw.edit(tok, special_tokens={role: None})
    auto = assert_reads_back(tok, make_folder(tmp_path, config={"model_type": "bert"}))
    assert tw.load(tmp_path).special_tokens == tok.special_tokens
    assert role not in tok.special_tokens and getattr(auto, f"{role}_token") is None


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (lambda: "arabic-ctc", "tokens without ids"),
        (lambda: shared("tokenizers/gguf/bert-bge.gguf"), "among the pre-tokenizers"),
    ],
)
def test_what_the_format_cannot_say_is_refused(source, cause, tmp_path):
    with pytest.raises(tw.TokwidgetError, match=f"cannot be saved: .*{cause}"):
        tw.load(source()).save(tmp_path / "new")
    assert list(tmp_path.iterdir()) == []


def test_an_id_is_not_pinned_if_that_changes_the_cut(tmp_path):
    model = spec.WordLevel({"[UNK]": 0}, "[UNK]")
    tok = tw.Tokenizer(spec.Spec("gap", model, (spec.AddedToken(7, "x"),)))
    assert_reads_back(tok, tmp_path / "pinned")
    lowered = dataclasses.replace(internals(tok).spec, normalizers=(spec.Lowercase(),))
    with pytest.raises(tw.TokwidgetError, match="the id 7 of the added token 'x'"):
        tw.Tokenizer(lowered).save(tmp_path / "refused")


def test_the_advice_on_special_tokens_works(tmp_path):
    source = TINY | {"added_tokens": [added(3, "<s>", special=True)]}
    with pytest.raises(tw.TokwidgetError, match=r"'<s>'\. .* split_special_tokens=False"):
        tw.load(source, split_special_tokens=True).save(tmp_path)
    assert_reads_back(tw.load(source, split_special_tokens=False), tmp_path)


@pytest.mark.parametrize(
    ("model_type", "segments"), [("bert", ["token_type_ids"]), ("distilbert", []), ("mpnet", [])]
)
def test_the_model_inputs_are_stated(model_type, segments, tmp_path):
    """Left to its default, transformers 4 adds `token_type_ids`, which most models refuse."""
    source = make_folder(tmp_path / "old", config={"model_type": model_type})
    (source / "vocab.txt").write_text("[UNK]\na")
    saved = json.loads((tw.load(source).save(tmp_path) / "tokenizer_config.json").read_text())
    assert saved["model_input_names"] == ["input_ids", *segments, "attention_mask"]


@pytest.mark.parametrize("normalizer", ["NFC", "Lowercase"])
def test_what_can_be_saved_can_be_extended_and_saved(normalizer, tmp_path):
    source = config(bpe(["a", "b"], ignore_merges=True), normalizer={"type": normalizer})
    tok = tw.extend(source | {"added_tokens": [added(2, "<x>", special=True)]}, ["abab"], 1)
    auto = assert_reads_back(tok, tmp_path)
    for text in ("ab<x>a", "<X>"):
        assert auto(text).input_ids == tok.encode(text).ids


@pytest.mark.parametrize("name", tw.SAMPLES)
def test_a_sample_repaired_and_edited(name, tmp_path):
    texts = ["Süß, 12 ગુજરાતી ૐ مرحبا"]
    tok = tw.train(texts, like=name) if name == "arabic-ctc" else tw.extend(name, texts)
    tok = tw.edit(tok, add=["zz"], special_tokens={"pad": "<padding>"})
    auto = assert_reads_back(tok, tmp_path)
    assert auto(texts[0]).input_ids == tok.encode(texts[0]).ids
    assert ("CTC" in type(auto).__name__) == (name == "arabic-ctc")


def test_a_token_that_is_normalized_to_nothing_stays_usable(tmp_path):
    tok = tw.edit("gujarati-tts", add=["ab"])
    assert any("deletes all of “ab”" in note for note in tok.notes)
    assert tok.token_to_id("ab") in assert_reads_back(tok, tmp_path)("કab").input_ids


def test_an_edit_drops_the_notes_that_it_makes_untrue(tmp_path):
    settings = {"auto_map": {"AutoTokenizer": ["code.Tokenizer", None]}}
    source = TINY | {"model": TINY["model"] | {"dropout": 0.1}}
    tok = tw.load(make_folder(tmp_path, tokenizer=source, tokenizer_config=settings))
    assert ["dropout" in note for note in tok.notes] == [True, False]
    assert tw.prune(tok, vocab_size=2).notes == tok.notes[:1]


def test_to_dict_is_the_saved_file_and_loads(tmp_path):
    rng = random.Random(4)
    scored = config(unigram((f"p{i}", -20 * rng.random()) for i in range(3000)))
    for number, tok in enumerate(map(tw.load, ["protein-wordpiece", "french-bpe", scored])):
        saved = tok.save(tmp_path / str(number)) / "tokenizer.json"
        assert tok.to_dict() == json.loads(saved.read_text("utf-8"))
        assert tw.load(tok.to_dict()).vocab().equals(tok.vocab())


def test_the_first_saved_folder_still_opens():
    """Never write this folder again: it stands for those that users have saved."""
    tok = tw.load(ROOT / "tests" / "data" / "first-saved")
    encoding = tok.encode("the other thé<|end|>")
    assert encoding.tokens == ["<s>", "▁", "the", "▁", "other", "▁", "thé", "<|end|>"]
    assert encoding.ids == [1, 8, 10, 8, 12, 8, 17, 14]
    assert tok.decode(encoding.ids) == "the other thé"
    assert tok.chat(MESSAGES).text == "<s>user: Bonjour<|end|>"
    assert (tok.special_tokens, tok.model_max_length) == (
        {"bos": "<s>", "eos": "<|end|>", "unk": "<unk>"},
        64,
    )


def test_the_writer_knows_every_field_of_a_spec():
    """A new field must be written or refused, and then listed here."""
    known = {
        spec.Spec: "name model added_tokens normalizers pre_tokenizers post_processors decoders "
        "truncation padding model_max_length special_tokens chat_templates config "
        "source_files quirks remarks",
        spec.Quirks: "longest_added_first chats_match_specials leading_codes unknown_keeps_text "
        "bare_added_tokens tiled_offsets",
        spec.AddedToken: "id content single_word lstrip rstrip normalized special verbatim matched "
        "first_content",
        spec.BPE: "vocab merges unk_token continuing_subword_prefix end_of_word_suffix fuse_unk "
        "byte_fallback ignore_merges",
        spec.Unigram: "pieces scores unk_id byte_fallback unmatched unk_score",
        spec.WordPiece: "vocab unk_token continuing_subword_prefix max_input_chars_per_word",
        spec.WordLevel: "vocab unk_token incomplete",
    }
    for kind, names in known.items():
        assert {field.name for field in dataclasses.fields(kind)} == set(names.split())
