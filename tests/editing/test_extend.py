"""`extend` and `id_map`."""

import functools
import gzip
import re

import pandas as pd
import pytest

import tokwidget as tw
from format_checks import awkward_texts
from resources import corpus, hub, shared
from tiny_configs import WHITESPACE, added, bpe, config, wordpiece
from tokwidget.tokenizer import internals

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


@functools.cache
def tamil():
    text = gzip.decompress(shared("corpora/multilingual.txt.gz").read_bytes()).decode()
    lines = [line for line in text.split("\n") if re.search("[\u0b80-\u0bff]", line)]
    return lines[:1600], lines[1600:]


@functools.cache
def for_tamil(name):
    old = tw.load(shared(f"tokenizers/{name}"))
    return old, tw.extend(old, tamil()[0], 2000)


def new_tokens(old, new):
    return [new.id_to_token(i) for i in range(len(old), len(new))]


def test_qwen_learns_tamil():
    old, new = for_tamil("qwen3")
    assert old.count(tamil()[1]).sum() == 66_694
    assert new.count(tamil()[1]).sum() <= 29_450


@pytest.mark.parametrize("name", ["qwen3", "mistral-v0.3"])
def test_old_ids_stay_and_no_text_gets_longer(name):
    old, new = for_tamil(name)
    assert len(new) == len(old) + 2000
    assert all(new.id_to_token(i) == old.id_to_token(i) for i in range(len(old)))
    texts = [*awkward_texts(["<s>", "<|im_end|>", "தமிழ்"]), *tamil()[1], *corpus("code")[:5]]
    assert (new.count(texts) <= old.count(texts)).all()
    for text in texts[::3]:
        assert new.decode(new.encode(text).ids) == old.decode(old.encode(text).ids)
    alone = internals(new).pipeline.model.encode_words(new_tokens(old, new))
    assert alone.ids.tolist() == list(range(len(old), len(new)))


def test_mistral_keeps_to_words_and_whole_characters():
    old, new = for_tamil("mistral-v0.3")
    for token in new_tokens(old, new):
        assert not re.search(r".▁|\s|<0x|\d", token), token
    assert new.count(tamil()[1]).sum() < old.count(tamil()[1]).sum() / 3
    # Mistral spells this letter in bytes.
    assert old.token_to_id("ழ") is None
    assert new.token_to_id("ழ") >= len(old)


@pytest.mark.parametrize("name", ["qwen3", "mistral-v0.3"])
def test_id_map_gives_the_old_pieces(name):
    old, new = for_tamil(name)
    pieces, before, after = (
        tw.id_map(old, new),
        internals(old).vocabulary,
        internals(new).vocabulary,
    )
    assert pieces.index.tolist() == list(range(len(new)))
    assert pieces[: len(old)].tolist() == [[i] for i in range(len(old))]
    for new_id, old_ids in pieces[len(old) :].items():
        assert b"".join(map(before.token_bytes, old_ids)) == after.token_bytes(new_id)


def test_extending_goes_on_where_training_stopped():
    texts = corpus("english")[:30]
    extended = tw.extend(tw.train(texts, 500), texts, 700)
    pd.testing.assert_frame_equal(extended.vocab(), tw.train(texts, 1200).vocab())


def test_a_character_gets_a_token_only_if_it_pays():
    old = tw.load(config(bpe([*BYTES, "a", "b"], byte_fallback=True), pre_tokenizer=WHITESPACE))
    texts = ["ab " * 5, "語 " * 3, "é", "z " * 9]
    assert new_tokens(old, tw.extend(old, texts, 1)) == ["語"]
    assert new_tokens(old, tw.extend(old, texts, 2)) == ["語", "ab"]
    everything = tw.extend(old, texts, 9)
    assert new_tokens(old, everything) == ["é", "語", "ab"]
    assert "no pair left to merge after 3 of the 9" in everything.notes[-1]


def test_fused_unknown_characters_stay_unknown():
    model = bpe(["?", "a", "b"], unk_token="?", fuse_unk=True)
    old = tw.load(config(model, pre_tokenizer=WHITESPACE))
    new = tw.extend(old, ["abxx abxx xxab"], 5)
    assert new_tokens(old, new) == ["ab"]
    assert "stay unknown" in new.notes[-1]


def test_no_token_is_spelled_like_an_old_one():
    single = added(4, "cc", single_word=True)
    old = tw.load(config(bpe(["a", "b", "c", "ab"]), added_tokens=[single]))
    new = tw.extend(old, ["ab", "ab", "ab", "cccc", "bc"], 5)
    assert new_tokens(old, new) == ["bc"]


def test_id_map_across_spellings():
    gpt2, mistral = tw.load(hub("openai-community/gpt2")), for_tamil("mistral-v0.3")[0]
    pieces = ["[UNK]", "un", "##ing", "##believ", "zqx", "語"]
    bert = tw.load(config(wordpiece(pieces), pre_tokenizer=WHITESPACE))

    def spelled(old, new, *tokens):
        found = tw.id_map(old, new)
        return [" ".join(map(old.id_to_token, found[new.token_to_id(t)])) for t in tokens]

    assert spelled(gpt2, bert, "un", "##ing", "zqx") == ["Ġun", "ing", "Ġz q x"]
    assert spelled(gpt2, mistral, "▁the", "é", "<0xE9>") == ["Ġthe", "Ã©", "é"]
    assert spelled(mistral, gpt2, "Ġthe", "Ã©", "é", "a") == ["▁the", "é", "<0xE9>", "a"]
    old = config(wordpiece(["[UNK]", "a", "b", "##a", "##b"]), normalizer={"type": "Lowercase"})
    assert spelled(tw.load(old), gpt2, "ĠAb", "ab", "xy") == ["a ##b", "##a ##b", "[UNK]"]


def test_id_map_keeps_a_token_in_its_place_in_the_word():
    symbols = [p + c + s for p in ("", "##") for c in "abc" for s in ("", "</w>")]
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    old = tw.load(config(bpe([*symbols, "ab"], ["a ##b"], **affixes), pre_tokenizer=WHITESPACE))
    new = tw.extend(old, ["cabc cabc babc abb"], 9)
    pieces = tw.id_map(old, new)[len(old) :]
    found = {new.id_to_token(i): list(map(old.id_to_token, ids)) for i, ids in pieces.items()}
    assert found["##ab"] == ["##a", "##b"]
    assert found["abb</w>"] == ["ab", "##b</w>"]


def test_what_cannot_be_extended_is_refused():
    with pytest.raises(tw.TokwidgetError, match=r"extend works only for BPE, .* is WordPiece"):
        tw.extend("protein-wordpiece", ["A"], 1)
    with pytest.raises(tw.TokwidgetError, match="tokens is 0, but must be from 1 to"):
        tw.extend("french-bpe", ["a"], 0)
    with pytest.raises(tw.TokwidgetError, match=r"no text\. .* from 1 to"):
        tw.extend("french-bpe", [""], 1)
