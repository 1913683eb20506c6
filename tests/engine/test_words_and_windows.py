"""Lists of words, and the windows of a long text, under real tokenizers."""

import pickle

import pytest
import tokenizers

import tokwidget as tw
from resources import hub, shared
from tiny_configs import bpe, config, wordlevel

WORDS = ["The", "ferry", "left", "Ærøskøbing", "at", "10:45", ",", "தமிழ்", "."]
QUESTION = "When did it leave?"
TEXT = "The ferry left the pier at a quarter to eleven, and it reached the island before noon."


def both(name):
    path = str(hub(name) / "tokenizer.json")
    return tw.load(path), tokenizers.Tokenizer.from_file(path)


def columns(encoding):
    names = ["ids", "tokens", "offsets", "type_ids", "attention_mask", "word_ids", "sequence_ids"]
    return {name: getattr(encoding, name) for name in names}


@pytest.mark.parametrize(
    "name", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "google-t5/t5-small"]
)
def test_words_are_encoded_as_with_a_prefix_space(name):
    tok, oracle = both(name)
    if "roberta" in name:
        oracle.pre_tokenizer.add_prefix_space = oracle.post_processor.add_prefix_space = True
    for texts in ([WORDS], [WORDS[:2], [*WORDS[2:], "", "</s>", "two words"]], [[]]):
        expected = oracle.encode(*texts, is_pretokenized=True)
        assert columns(tok.encode(*texts, is_split_into_words=True)) == columns(expected)


@pytest.mark.parametrize(
    ("folder", "lead"), [("qwen3", " "), ("mistral-v0.1-legacy", ""), ("mistral-v0.3", "")]
)
def test_words_get_the_tokens_that_they_have_in_a_sentence(folder, lead):
    tok = tw.load(shared(f"tokenizers/{folder}/tokenizer.json"))
    assert tok.encode(WORDS, is_split_into_words=True).ids == tok.encode(lead + " ".join(WORDS)).ids


def test_a_word_gets_the_space_that_a_normalizer_would_make():
    marking = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    tok = tw.load(config(bpe(["▁", "a", "b"]), normalizer=marking))
    encoding = tok.encode(["a", "b"], is_split_into_words=True)
    assert (encoding.tokens, encoding.word_ids) == (["▁", "a", "▁", "b"], [0, 0, 1, 1])


def test_a_vocabulary_without_spaces_gets_none():
    tok = tw.load(config(wordlevel(["[UNK]", "a", "b"])))
    assert tok.encode(("b", "a"), is_split_into_words=True).tokens == ["b", "a"]


@pytest.mark.parametrize("name", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base"])
def test_windows_for_a_question(name):
    tok, oracle = both(name)
    oracle.enable_truncation(20, stride=4, strategy="only_second")
    expected = oracle.encode(QUESTION, TEXT)
    found = tok.encode(QUESTION, TEXT, truncation="only_second", max_length=20, stride=4)
    assert len(found.overflowing) == len(expected.overflowing) > 0
    for ours, theirs in zip(found.overflowing, expected.overflowing, strict=True):
        assert columns(ours) == columns(theirs)
        for position in range(len(TEXT) + 1):
            assert ours.char_to_token(position, 1) == theirs.char_to_token(position, 1)


def test_every_window_has_the_type_ids_of_the_template():
    """`tokenizers` gives 1 to the second text of later windows, which XLM-R has no row for."""
    tok = tw.load(hub("FacebookAI/xlm-roberta-base") / "tokenizer.json")
    windows = tok.encode(QUESTION, TEXT, truncation="only_second", max_length=20).overflowing
    assert {type_id for window in windows for type_id in window.type_ids} == {0}


def test_a_pair_without_a_template_keeps_its_sequences():
    encoding = tw.load(config(bpe("ab"))).encode("aab", "bb", truncation="only_first", max_length=4)
    windows = [encoding, *encoding.overflowing]
    assert [window.sequence_ids for window in windows] == [[0, 0, 1, 1], [0, 1, 1]]
    assert [window.char_to_token(2) for window in windows] == [None, 0]


def test_a_stride_truncates_and_must_leave_room():
    tok = tw.load("protein-wordpiece")
    encoding = tok.encode("M K T A", max_length=5, padding=False, stride=2)
    assert [window.tokens for window in encoding.overflowing] == [["*", "K", "T", "A", "|"]]
    assert tok.encode("M K T A").overflowing == []
    with pytest.raises(tw.TokwidgetError, match="from 0 to 2,"):
        tok.encode("M", max_length=5, stride=3)
    with pytest.raises(tw.TokwidgetError, match="from 0 to 1,"):
        tok.encode("M K", "M K T A", truncation="only_second", max_length=7, stride=2)
    with pytest.raises(tw.TokwidgetError, match="from 0 up"):
        tok.encode("M", max_length=5, stride=-1)
    with pytest.raises(tw.TokwidgetError, match="Give max_length"):
        tw.load(config(bpe("ab"))).encode("ab", stride=1)


def test_words_and_the_flag_come_together():
    tok = tw.load("protein-wordpiece")
    with pytest.raises(TypeError, match="is_split_into_words=True"):
        tok.encode(["M", "K"])
    for words in ("M K", [["M"], ["K"]], ["M", None]):
        with pytest.raises(TypeError, match="must be a"):
            tok.encode(words, is_split_into_words=True)


def test_a_pickled_encoding_is_whole_without_its_tokenizer():
    encoding = tw.load(hub("openai-community/gpt2")).encode(TEXT, max_length=8, stride=2)
    copy = pickle.loads(stored := pickle.dumps(encoding))
    assert len(stored) < 5000
    assert (copy, copy.overflowing) == (encoding, encoding.overflowing)
    assert copy.to_frame().equals(encoding.to_frame())
