"""`extend` and `id_map`."""

import functools
import gzip
import random
import re

import numpy as np
import pandas as pd
import pytest
import tokenizers

import tokwidget as tw
from format_checks import awkward_texts
from resources import corpus, hub, shared
from tiny_configs import (
    BYTE_LEVEL,
    METASPACE,
    WHITESPACE,
    added,
    bpe,
    config,
    unigram,
    wordlevel,
    wordpiece,
)
from tokenizer_notes import notes_by_kind
from tokwidget.analysis.audit.unreachable import unreachable
from tokwidget.spec import BYTE_TO_CHAR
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


def says(tok, pattern):
    return any(re.search(pattern, note) for note in tok.notes)


def assert_tokenizers_agrees(tok, texts, folder):
    saved = tokenizers.Tokenizer.from_file(str(tok.save(folder, overwrite=True) / "tokenizer.json"))
    assert [e.ids for e in saved.encode_batch(texts)] == [tok.encode(text).ids for text in texts]


def test_qwen_learns_tamil():
    old, new = for_tamil("qwen3")
    assert old.count(tamil()[1]).sum() == 66_694
    assert new.count(tamil()[1]).sum() <= 29_450
    assert says(new, r"ids of text in: Tamil \(1,\d\d\d tokens\), Latin")
    assert says(new, f"below {tw.stats(old, tamil()[0]).summary['pieces'].item():,}: the pre-tok")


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
    whole = tw.train(texts, 1200).vocab()
    pd.testing.assert_frame_equal(tw.extend(tw.train(texts, 600), texts, 600).vocab(), whole)
    # The first 500 tokens join no digits, so from there on the two part at `00`.
    extended, first = tw.extend(tw.train(texts, 500), texts, 700).vocab(), 513
    assert whole["token"][first] == "00"
    pd.testing.assert_frame_equal(extended[:first], whole[:first])
    assert not extended["text"][500:].str.contains(r"^\d").any()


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
    with pytest.raises(tw.TokwidgetError, match=r"no vocabulary .* tw\.train\(corpus, like=tok\)"):
        tw.extend("arabic-ctc", ["A"])
    with pytest.raises(tw.TokwidgetError, match="min_count is 0, but must be from 1 to"):
        tw.extend("french-bpe", ["a"], min_count=0)
    with pytest.raises(tw.TokwidgetError, match="tokens is 0, but must be from 1 to"):
        tw.extend("french-bpe", ["a"], 0)
    with pytest.raises(tw.TokwidgetError, match=r"no text\. .* from 1 to"):
        tw.extend("french-bpe", [""], 1)


def lost_rate(tok, texts):
    return tw.stats(tok, texts).summary["lost_rate"].item()


@pytest.mark.filterwarnings("ignore:.*has only a vocabulary")
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("french-bpe", "Zoé a ZZ", ["Z"]),
        ("numbers-bpe", "one 1 a a", ["a", "1"]),
        ("protein-wordpiece", "MK X K", ["X", "##K"]),
        ("gujarati-tts", "નમ ૧,\nA૧", ["૧", ",", "a"]),
    ],
)
def test_without_a_count_just_the_missing_characters_come(name, text, expected, tmp_path):
    old, new = tw.load(name), tw.extend(name, [text])
    assert new_tokens(old, new) == expected
    assert lost_rate(old, [text]) > 0 == lost_rate(new, [text])
    assert_tokenizers_agrees(new, [text, "unseen ß"], tmp_path)
    assert len(tw.extend(new, [text])) == len(new)


def test_missing_characters_come_in_the_forms_that_the_model_needs():
    def added_for(model, text, pre_tokenizer=WHITESPACE, **more):
        old = tw.load(config(model, pre_tokenizer=pre_tokenizer))
        return new_tokens(old, tw.extend(old, [text], **more))

    assert added_for(bpe(["a", "a</w>"], end_of_word_suffix="</w>"), "ak ka") == ["k", "k</w>"]
    assert added_for(bpe(["?", "a"], unk_token="?", fuse_unk=True), "axx") == ["x"]
    assert added_for(bpe(["a"], unk_token="absent"), "ax") == ["x"]
    assert added_for(bpe(BYTES[:128], byte_fallback=True), "aé") == ["é"]
    assert added_for(bpe(BYTE_TO_CHAR.replace("Ą", "")), "a\4", BYTE_LEVEL) == ["Ą"]
    assert added_for(unigram([("?", 0), ("▁", -1), ("ab", -2)]), "ab c", METASPACE) == ["c"]
    assert added_for(wordpiece(["[UNK]", "ab"]), "ab cd") == ["c", "##d"]
    assert added_for(wordlevel(["[UNK]", "one"]), "one six two two") == ["two", "six"]
    assert added_for(wordlevel(["[UNK]", "one"]), "one six two two", min_count=2) == ["two"]
    assert added_for(wordlevel(["[UNK]", "one"]), "one six two two", tokens=1) == ["two"]


def test_a_missing_character_that_is_an_added_token_gets_its_id(tmp_path):
    single = added(2, "x", single_word=True)
    new = tw.extend(config(bpe(["?", "a"], unk_token="?"), added_tokens=[single]), ["axb"])
    assert new.encode("axb x").ids == [1, 2, 3, 0, 2]
    assert_tokenizers_agrees(new, ["axb x"], tmp_path)


@pytest.mark.parametrize("tokens", [1, 2, 5])
def test_no_new_wordpiece_token_makes_a_word_unknown(tokens):
    vocab = {t: i for i, t in enumerate(["[UNK]", "[unused0]", "a", "ab", "##b", "##c", "##cx"])}
    tok = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocab))
    new = tw.extend(tok, ["abc"] * 3, tokens)
    assert list(map(new.id_to_token, range(len(vocab), len(new)))) == ["##x", "abc"][:tokens]
    assert 0 not in new.encode("abcx").ids


def test_wordpiece_gets_room_for_a_long_word():
    new = tw.extend("protein-wordpiece", ["MK" * 70])
    assert new.count("MK" * 70, add_special_tokens=False) == 140
    assert says(new, "max_input_chars_per_word is now 140")


@pytest.mark.parametrize(
    "stages",
    [
        {"normalizer": {"type": "Replace", "pattern": {"Regex": r"[^\p{L}]"}, "content": ""}},
        {"normalizer": {"type": "Replace", "pattern": {"Regex": "(?<=a)-"}, "content": ""}},
        {
            "pre_tokenizer": {
                "type": "Sequence",
                "pretokenizers": [WHITESPACE, {"type": "CharDelimiterSplit", "delimiter": "-"}],
            }
        },
    ],
)
def test_a_stage_that_still_drops_text_is_named_with_its_edit(stages):
    tok, texts = tw.load(config(bpe(["a"]), **stages)), ["a-b"]
    note = tw.extend(tok, iter(texts)).notes[-1]
    assert re.search("“-” will still be dropped, by the (Replace|CharDelimiterSplit)", note)
    repaired = eval(note.split("`")[1], {"tw": tw, "tok": tok, "corpus": texts})
    assert repaired.encode("a-b").tokens == ["a", "-", "b"]
    assert not says(repaired, "dropped")


def test_what_is_still_unknown_is_named():
    texts = ["les les les des des des Z"]
    new = tw.extend("french-bpe", texts, 1)
    assert "[UNK]" in new.encode("Z").tokens
    assert says(new, "In 1 word of the corpus, “Z” will stay unknown")
    assert not says(tw.extend(new, texts), "unknown")


@pytest.mark.parametrize("model", ["BPE", "Unigram", "WordPiece"])
@pytest.mark.parametrize("like", [BYTE_LEVEL, METASPACE])
def test_digits_are_joined_only_if_the_vocabulary_joins_some(model, like):
    like, texts = config(bpe([]), pre_tokenizer=like), ["ሰላም 2020 x௧௨"] * 9
    apart = tw.train(["a b 0 2"], like=like, model=model)
    new = tw.extend(apart, texts, 30)
    assert new.count("ሰላም") == 1
    assert not new.vocab()["text"][len(apart) :].str.contains(r"^\d.|^[^<]+\d").any()
    assert new.encode("b 2020").ids == apart.encode("b 2020").ids
    joining = tw.train(["a b 02 02"], len(apart) + 4, like=like, model=model)
    assert tw.extend(joining, texts, 30).count("a 2020") < joining.count("a 2020")


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google-bert/bert-base-uncased"])
def test_unigram_and_wordpiece_learn_tamil(name, tmp_path):
    old, (texts, held_out) = tw.load(hub(name)), (tamil()[0][:600], tamil()[1][:100])
    texts = [re.sub("[A-Za-z]", "", text) for text in texts]
    new = tw.extend(old, texts, 400, min_count=5)
    assert len(new) == len(old) + 400
    assert all(new.id_to_token(i) == old.id_to_token(i) for i in range(len(old)))
    uses = np.bincount(np.concatenate(new.encode_batch(texts)), minlength=len(new))[len(old) :]
    is_longer = [len(token.removeprefix("##")) > 1 for token in new_tokens(old, new)]
    assert uses[is_longer].min() >= 5
    assert new.count(held_out).sum() < tw.extend(old, texts).count(held_out).sum() * 0.6
    others = corpus("english")[:10] + corpus("code")[:3]
    for before, after in zip(old.encode_batch(others), new.encode_batch(others), strict=True):
        assert before.tolist() == after.tolist() or old.token_to_id("<unk>") in before
    assert_tokenizers_agrees(new, held_out + others[:2], tmp_path)
    pieces = tw.id_map(old, new)
    assert pieces[: len(old)].tolist() == [[i] for i in range(len(old))]
    assert all(ids and max(ids) < len(old) for ids in pieces[len(old) :])


def test_unigram_stops_short_only_if_the_corpus_has_no_more():
    texts = tamil()[0][:300]
    old = tw.train(texts, 600, model="Unigram")
    most = len(tw.extend(old, texts, 5000, min_count=5)) - len(old)
    for wanted in (most // 2, most * 4 // 5):
        assert len(tw.extend(old, texts, wanted, min_count=5)) == len(old) + wanted


def test_new_scores_are_on_the_old_scale():
    # The old vocabulary gives this language a small part of its probability.
    pieces = [("?", 0), ("other", -1), *((c, -12) for c in "▁abcdxy"), ("▁abcd", -9)]
    old = tw.load(config(unigram(pieces), pre_tokenizer=METASPACE))
    new = tw.extend(old, ["abx aby xcd ycd abxy xycd abcd"] * 9, 6)
    assert new.vocab()["score"][len(old) :].between(-12, -7).all()
    assert new.encode("abcd").tokens == ["▁abcd"]


def test_unigram_ids_follow_added_tokens_that_are_no_pieces(tmp_path):
    model = unigram([("?", 0), ("▁", -2), ("a", -2), ("b", -3)])
    old = tw.load(config(model, pre_tokenizer=METASPACE, added_tokens=[added(4, "<m>")]))
    new = tw.extend(old, ["ab<m>ab ab c"], 2)
    assert new.encode("ab<m>c").ids == [6, 4, 1, 5]
    assert tw.id_map(old, new)[4:].tolist() == [[4], [0], [1, 2, 3]]
    assert_tokenizers_agrees(new, ["ab<m>c"], tmp_path)


@pytest.mark.parametrize("model", ["BPE", "Unigram", "WordPiece", "WordLevel"])
def test_random_corpora_get_reachable_tokens_and_lose_nothing_unsaid(model):
    rng = random.Random(4)

    def texts(letters):
        return ["a" + "".join(rng.choices(letters, k=rng.randint(0, 80))) for _ in range(4)]

    for _ in range(10):
        like = config(bpe([]), pre_tokenizer=rng.choice([WHITESPACE, METASPACE]))
        like["model"] = wordpiece(["[UNK]"]) if model == "WordPiece" else like["model"]
        old = tw.train(texts("aab.  "), rng.randint(12, 30), like=like, model=model)
        new_texts, wanted, least = texts("aabcé語.  "), rng.randint(1, 40), rng.randint(1, 3)
        new = tw.extend(old, new_texts, wanted, min_count=least)
        assert len(new) == len(old) + wanted or says(new, f"after {len(new) - len(old)} of the")
        assert all(new.id_to_token(i) == old.id_to_token(i) for i in range(len(old)))
        assert not unreachable(new).keys() - unreachable(old).keys()
        assert says(new, "stay unknown") == any(
            internals(new).pipeline.trace(t).lost.any() for t in new_texts
        )
        assert lost_rate(tw.extend(new, new_texts), new_texts) == 0


def test_notes_name_the_script_of_partial_characters_and_the_rows_that_a_model_needs():
    new = tw.extend(hub("openai-community/gpt2"), ["ሰላም ለዓለም ሰው ሁሉ"] * 3, 4)
    assert set(new.vocab()["kind"][-4:]) >= {"byte"}
    notes = notes_by_kind(new)
    assert notes["history"].text.endswith("text in: Ethiopic (4 tokens).")
    assert "50,261 rows" in notes["size"].text and "tw.adapt_model" in notes["size"].text


def test_every_repair_runs_as_it_stands_and_ends_its_note():
    frame = pd.DataFrame({5: ["Où: жук, ёж"], 6: ["some more text"]})
    reading = {"column": frame.columns[0]}
    results = [
        tw.edit("french-bpe", add=["ou", "on"]),
        tw.extend("protein-wordpiece", frame, 1, **reading),
        tw.extend(hub("google-bert/bert-base-uncased"), frame, **reading),
        tw.train(frame, 3, model="WordLevel", special_tokens={"eos": "</s>"}, **reading),
    ]
    for tok in results:
        notes = [note for note in internals(tok).spec.remarks.notes if note.repair]
        assert notes
        for note in notes:
            repaired = eval(str(note).split("`")[-2], {"tw": tw, "tok": tok, "corpus": frame})
            assert note.kind not in notes_by_kind(repaired)
