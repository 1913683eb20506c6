import unicodedata

import pytest
import tokenizers

import tokwidget as tw
from offered_code import explained
from resources import corpus, hub, shared
from tiny_configs import WHITESPACE, added, bpe, config, wordlevel, wordpiece

BERT = "google-bert/bert-base-uncased"
GPT2 = "openai-community/gpt2"
XLMR = "FacebookAI/xlm-roberta-base"


def assert_finding(tok, text, kind, *parts):
    sentence = str(explained(tok, text, kind)[0])
    assert sentence in tw.explain(tok, text).findings
    assert [part for part in parts if part not in sentence] == [], sentence


def test_a_missing_continuation_makes_the_whole_word_unknown():
    assert_finding(
        "protein-wordpiece",
        "MKVLA",
        "unknown",
        "whole word “MKVLA”",
        "no “##K”",
        "work: “M K V L A”",
    )
    assert tw.explain("protein-wordpiece", "M K V L A").findings == []


def test_advice_is_given_only_if_it_works():
    assert not any("work" in line for line in tw.explain("protein-wordpiece", "M5").findings)
    assert_finding("numbers-bpe", "Two", "unknown", "no token for “T”", "Lower case works: “two”")


def test_deleted_text_names_the_stage():
    assert_finding(
        "gujarati-tts", "2024 ok", "dropped", "Replace normalizer deleted “2024” and “ok”"
    )


def test_stripped_marks():
    assert_finding(
        hub(BERT),
        "हिंदी कुत्ता",
        "dropped",
        "BertNormalizer stripped",
        "VIRAMA",
        "“कुत्ता”",
        "no unknown token",
    )
    assert_finding(hub(BERT), "café", "dropped", "stripped the marks", "U+0301", "“café”")


def test_swallowed_spaces():
    assert_finding("arabic-ctc", "b aa b", "swallowed_spaces", "“aa” swallows", "word boundaries")
    assert not explained("arabic-ctc", "baab b", "swallowed_spaces")


def test_tokens_without_ids_are_not_called_unknown():
    (finding,) = tw.explain("arabic-ctc", "kb").findings
    assert "no id for “k” and “b”" in finding


def test_changed_text_and_its_decoding():
    assert_finding(
        hub(BERT), "Hello World", "changed", "BertNormalizer changed “H” and “W”", "“hello”"
    )
    assert_finding(hub(BERT), "Hello World", "not_decoded", "decode", "returns as “hello world”")
    assert_finding(hub(BERT), "a  b", "not_decoded", "decode", "Only the whitespace")
    assert_finding(hub(BERT), "a " * 100 + "B", "not_decoded", "decode", "from character 188")


def test_without_a_decoder_only_the_words_are_expected_back():
    assert tw.explain("numbers-bpe", "twenty  two").findings == []
    assert_finding(
        "numbers-bpe", "ninetyten", "not_decoded", "returns as “ninety ten”", "no decoder"
    )


def test_a_model_without_an_unknown_token_drops_text():
    assert_finding(
        hub("HuggingFaceTB/SmolLM2-135M-Instruct"), "a\x04b", "dropped", "BPE", "U+0004", "drops"
    )
    assert_finding(config(bpe("ab")), "axb", "dropped", "BPE has no token for “x”", "drops")


def test_the_normalizer_that_makes_a_known_word_unknown_is_blamed(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nGAT\n")
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    spoiled, foreign, *_ = tw.explain(tmp_path, "GAT cat").findings
    assert spoiled.startswith(
        "The BertNormalizer turns “GAT”, which the vocabulary has, into “gat”"
    )
    assert foreign.startswith("WordPiece turns the whole word “cat”")
    dropping = config(bpe("Ab"), normalizer={"type": "Lowercase"})
    assert_finding(dropping, "Ab", "made_unknown", "Lowercase normalizer turns “A”", "BPE drops it")


def test_the_normalizer_that_turns_a_character_into_a_space_is_blamed():
    findings = tw.explain(hub(XLMR), "می\u200cخواهم").findings
    assert findings[0].startswith("The Precompiled normalizer turned U+200C")
    assert not any("WhitespaceSplit" in finding for finding in findings)


def test_an_added_token_that_cuts_words_is_named():
    stored = tokenizers.Tokenizer.from_file(str(hub(GPT2) / "tokenizer.json"))
    stored.add_tokens(["ing"])
    assert_finding(stored, "morning things", "cut_words", "added token “ing” cuts", "“morning”")
    assert tw.explain(stored, "an ing").findings == []
    whole = config(bpe("abc"), added_tokens=[added(3, "bc", single_word=True)])
    whole["decoder"] = {"type": "Fuse"}
    assert tw.explain(whole, "abc").findings == []


def test_text_that_is_not_composed():
    tok, text = tw.load(hub(GPT2)), unicodedata.normalize("NFD", "a café")
    counts = f"takes {tok.count('a café')} tokens, not {tok.count(text)}"
    assert_finding(tok, text, "not_composed", "not composed", f"“{text[2:]}”", counts)
    assert not explained(hub(BERT), text, "not_composed")
    assert_finding("french-bpe", "e\u0301", "unknown", "composed form (NFC) works")


def test_text_that_spells_a_control_token():
    assert_finding(
        hub(XLMR), "a＜s＞", "spelled_control", "Unigram reads “＜s＞” as the special “<s>”"
    )
    pieces = tw.load(shared("tokenizers/mistral-v0.3/tokenizer.model"))
    assert 2 not in pieces.encode("a</s>").ids
    assert_finding(
        pieces, "a</s>", "unmatched_control", "spells the special “</s>”", "ordinary text"
    )
    assert_finding(
        shared("tokenizers/qwen3"), "a <think>", "typed_special", "“<think>” as the chat template's"
    )


def test_a_decoder_that_changes_the_text_is_named():
    assert_finding(
        hub("facebook/wav2vec2-base-960h"), "COFFEE", "not_decoded", "“COFE”", "the CTC decoder"
    )
    steps = [{"type": "Replace", "pattern": {"String": "b"}, "content": "c"}, {"type": "Fuse"}]
    tok = config(bpe("ab"), decoder={"type": "Sequence", "decoders": steps})
    assert_finding(tok, "ab", "not_decoded", "the Replace decoder alters")
    for text in ("Hello", "a  b"):
        assert not any("decoder" in line for line in tw.explain(hub(BERT), text).findings)


def test_a_long_run_of_marks():
    assert_finding(hub(BERT), "a" + "\u0301\u0323" * 100_000, "dropped", "stripped the marks")


def test_a_pre_tokenizer_can_delete():
    split = {"type": "Split", "pattern": {"String": "-"}, "behavior": "Removed", "invert": False}
    tok = config(bpe("ab"), pre_tokenizer=split)
    assert_finding(tok, "a-b", "dropped", "Split pre-tokenizer deleted “-”")


def test_other_causes_of_unknown_words():
    short = config(wordpiece(["[UNK]", "a", "##a"], max_input_chars_per_word=3))
    assert_finding(short, "aaaa", "unknown", "4 characters", "limit is 3")
    assert_finding(short, "ba", "unknown", "no “b” to start")
    words = config(wordlevel(["[UNK]", "cat"]), pre_tokenizer=WHITESPACE)
    assert_finding(words, "cat dog", "unknown", "WordLevel", "no entry “dog”")


def test_bytes_blanks_and_special_tokens():
    assert_finding(hub(GPT2), "a न", "bytes", "cuts “न” into bytes")
    assert_finding(
        hub(GPT2), "a<|endoftext|>", "typed_special", "“<|endoftext|>” as a special token"
    )
    assert_finding("gujarati-tts", "કે મ", "inserted", "inserted “|”", "5 tokens of 9")
    assert tw.explain(hub(GPT2), "Hello world").findings == []


@pytest.mark.parametrize("folder", ["mistral-v0.1-legacy", "mistral-v0.3"])
def test_doubled_bos(folder):
    tok = tw.load(shared(f"tokenizers/{folder}"))
    assert tok.encode("<s>[INST] Hi").ids[:2] == [1, 1]
    assert_finding(
        tok, "<s>[INST] Hi", "doubled", "Doubled BOS", "“<s>”", "add_special_tokens=False"
    )
    assert not explained(tok, "Hi <s>", "doubled")


def test_a_bos_that_the_template_does_not_add_is_doubled_only_if_typed_twice():
    smol = tw.load(hub("HuggingFaceTB/SmolLM2-135M-Instruct"))
    assert not explained(smol, "<|im_start|>user", "doubled")
    assert_finding(smol, "<|im_start|><|im_start|>user", "doubled", "Doubled BOS", "twice")


def test_a_prompt_that_ends_in_a_space():
    for name in (GPT2, "HuggingFaceTB/SmolLM2-135M-Instruct"):
        assert_finding(hub(name), "The capital is ", "trailing_space", "ends in a space")
        assert not explained(hub(name), "The capital is", "trailing_space")
    assert not explained(hub(BERT), "the capital is ", "trailing_space")
    assert not explained(config(bpe("ab ")), "ab ", "trailing_space")


@pytest.mark.parametrize("name", tw.SAMPLES)
def test_findings_stay_few_and_short(name):
    text = "".join(document[:300] for document in corpus("multilingual")[::40]) + "x" * 5000
    findings = tw.explain(name, text).findings
    assert 1 <= len(findings) <= 12
    assert max(map(len, findings)) < 700


@pytest.mark.parametrize("name", tw.SAMPLES)
def test_empty_text(name):
    assert tw.explain(name, "").findings == []


def test_the_frame_follows_the_text_to_its_tokens():
    tok = tw.load(hub(BERT))
    frame = tw.explain(tok, "Héllo, tokenizers").to_frame()
    texts = frame.groupby("role").text.agg(list)
    assert texts["source"] == ["Héllo, tokenizers"]
    assert texts["normalizer"] == ["hello, tokenizers"]
    assert texts["pre_tokenizer"] == ["hello", ",", "tokenizers"]
    assert texts["model"] == ["hello", ",", "token", "##izer", "##s"]
    assert frame.id[frame.role == "post_processor"].tolist() == tok.encode("Héllo, tokenizers").ids


def test_text_must_be_a_string():
    with pytest.raises(TypeError, match="str"):
        tw.explain("french-bpe", ["a"])


def test_a_change_that_cannot_be_seen_is_said_to_be_one_of_composition():
    stored = tokenizers.Tokenizer(tokenizers.models.BPE({"\xe9": 0}, []))
    stored.normalizer = tokenizers.normalizers.NFC()
    assert "composed differently" in tw.explain(stored, "e\u0301").findings[0]
