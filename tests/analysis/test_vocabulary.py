import json

import pandas as pd
import pytest
import tokenizers

import tokwidget as tw
from resources import hub, shared
from tiny_configs import METASPACE, added, bpe, config, unigram
from tokwidget.tokenizer import internals

COLUMNS = ["token", "text", "kind", "script", "bytes", "score", "rank", "left", "right"]


@pytest.mark.parametrize(
    ("name", "token", "expected"),
    [
        ("openai-community/gpt2", "Ġthe", [" the", "normal", "Latin", 4]),
        ("openai-community/gpt2", "à¤", ["<0xE0><0xA4>", "byte", "Bytes", 2]),
        ("openai-community/gpt2", "Ġà¤", [" <0xE0><0xA4>", "byte", "Bytes", 3]),
        ("openai-community/gpt2", "Ċ", ["\n", "normal", "Common", 1]),
        ("FacebookAI/roberta-base", "<mask>", ["<mask>", "special", "Latin", 6]),
        ("google-t5/t5-small", "▁the", [" the", "normal", "Latin", 4]),
        ("google-bert/bert-base-uncased", "##ing", ["ing", "normal", "Latin", 3]),
        ("google-bert/bert-base-uncased", "##क", ["क", "normal", "Devanagari", 3]),
        ("google-bert/bert-base-uncased", "#", ["#", "normal", "Common", 1]),
        ("google-bert/bert-base-uncased", "[UNK]", ["[UNK]", "unknown", "Latin", 5]),
        ("facebook/wav2vec2-base-960h", "|", [" ", "normal", "Common", 1]),
    ],
)
def test_what_a_token_means(name, token, expected):
    tok = tw.load(hub(name))
    row = tok.vocab().loc[tok.token_to_id(token)]
    assert row[["text", "kind", "script", "bytes"]].tolist() == expected


def test_a_suffix_reads_as_the_space_after_a_word():
    texts = tw.load(shared("tokenizers/clip")).vocab().set_index("token").text
    assert texts[["the</w>", "the", "Ã©</w>"]].tolist() == ["the ", "the", "é "]


def test_fallback_bytes_are_bytes_only_where_the_model_falls_back():
    tokens = ["<0x41>", "<0xE0>", "▁a"]
    tok = tw.load(config(bpe(tokens, byte_fallback=True), pre_tokenizer=METASPACE))
    assert tok.vocab().text.tolist() == ["A", "<0xE0>", " a"]
    assert tok.vocab().kind.tolist() == ["byte", "byte", "normal"]
    assert internals(tok).vocabulary.fragments.tolist() == [False, True, False]
    plain = tw.load(config(bpe(tokens))).vocab()
    assert plain.text.tolist() == tokens
    assert set(plain.kind) == {"normal"}


def test_fragments_are_the_tokens_that_the_reference_cannot_decode():
    path = hub("openai-community/gpt2") / "tokenizer.json"
    oracle, tok = tokenizers.Tokenizer.from_file(str(path)), tw.load(path)
    decoded = oracle.decode_batch([[id] for id in range(tok.vocab_size)], skip_special_tokens=False)
    fragments, texts = internals(tok).vocabulary.fragments, tok.vocab().text
    for reference, is_fragment, text in zip(decoded, fragments, texts, strict=True):
        assert is_fragment == (reference != text)
    assert fragments.sum() == 344


def test_ranks_and_parents_are_the_merges():
    path = shared("tokenizers/small/minimind-chinese.json")
    merged = tw.load(path).vocab().dropna(subset="rank").sort_values("rank")
    merges = json.loads(path.read_bytes())["model"]["merges"]
    assert merged[["left", "right"]].to_numpy().tolist() == merges
    assert merged["rank"].tolist() == list(range(len(merges)))


def test_scores_and_added_tokens():
    model = unigram([("<unk>", 0), ("a", -1.5)])
    frame = tw.load(config(model, added_tokens=[added(2, "Ġ▁")])).vocab()
    assert list(frame.columns) == COLUMNS
    assert frame.kind.tolist() == ["unknown", "normal", "added"]
    assert frame.text[2] == "Ġ▁"
    assert frame.score[1] == -1.5
    assert pd.isna(frame.score[2])
    assert frame[["rank", "left", "right"]].isna().all(axis=None)


def test_an_id_without_a_token_has_no_row():
    frame = tw.load(config(bpe({"a": 0, "b": 5}))).vocab()
    assert frame.token.to_dict() == {0: "a", 5: "b"}


def test_changing_the_frame_does_not_change_the_tokenizer():
    tok = tw.load("french-bpe")
    frame = tok.vocab()
    frame.loc[5, "token"] = "changed"
    assert tok.vocab().token[5] == "!"


def test_of_several_merges_the_parents_are_those_that_encoding_takes():
    model = bpe(["a", "b", "c", "bc", "ab", "abc"], ["b c", "a b", "ab c", "a bc"])
    assert tw.load(config(model)).vocab().loc[5, ["rank", "left", "right"]].tolist() == [
        3,
        "a",
        "bc",
    ]

    tok = tw.load(shared("tokenizers/mistral-v0.3"))
    merged = tok.vocab().dropna(subset="rank")
    for token in merged[::40].itertuples():
        (tree,) = internals(tok).pipeline.model.steps(token.token).trees
        assert (token.left, token.rank) == (tok.id_to_token(tree.left.id), tree.rank)
