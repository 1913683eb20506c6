"""`train`, against the trainers of `tokenizers` and `sentencepiece`."""

import io
import json
import random

import dask.dataframe as dd
import datasets
import numpy as np
import pandas as pd
import pytest
import sentencepiece
import tokenizers
from transformers import AutoTokenizer

import tokwidget as tw
from format_checks import awkward_texts
from resources import corpus, hub, shared
from tiny_configs import BYTE_LEVEL, METASPACE, WHITESPACE, added, bpe, config, unigram, wordpiece
from tokenizer_notes import notes_by_kind
from tokwidget.analysis.audit.unreachable import unreachable
from tokwidget.editing import corpus_words
from tokwidget.kernels import bpe_training


def saved_model(tok, folder):
    return json.loads((tok.save(folder, overwrite=True) / "tokenizer.json").read_text("utf-8"))


def reference_model(stages, texts, size, **options):
    reference = tokenizers.Tokenizer.from_str(json.dumps(config(bpe([]), **stages)))
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=size, show_progress=False, **options)
    reference.train_from_iterator(texts, trainer)
    return json.loads(reference.to_str())["model"]


def assert_same_model(ours, theirs):
    assert ours["merges"] == theirs["merges"]
    assert ours["vocab"] == theirs["vocab"]


@pytest.mark.parametrize("name", ["english", "code", "multilingual"])
def test_the_default_learns_the_merges_of_bpe_trainer(name, tmp_path):
    texts = corpus(name)[::50]
    ours = saved_model(tw.train(texts, 4000), tmp_path)
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    stages = {"pre_tokenizer": ours["pre_tokenizer"]}
    assert_same_model(
        ours["model"], reference_model(stages, texts, 4000, initial_alphabet=alphabet)
    )


@pytest.mark.parametrize("pre_tokenizer", [WHITESPACE, METASPACE, BYTE_LEVEL])
def test_ties_and_runs_go_as_in_bpe_trainer(pre_tokenizer, tmp_path):
    rng = random.Random(1)
    stages = {"pre_tokenizer": pre_tokenizer, "normalizer": {"type": "Lowercase"}}
    specials = [added(0, "[UNK]", special=True), added(1, "[PAD]", special=True)]
    like = config(bpe(["[UNK]", "[PAD]"], unk_token="[UNK]"), **stages, added_tokens=specials)
    options = {"special_tokens": ["[UNK]", "[PAD]"]}
    if pre_tokenizer is BYTE_LEVEL:
        options["initial_alphabet"] = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    for _ in range(25):
        letters = rng.sample("aaabBcé語.  ", rng.randint(2, 11))
        texts = ["a" + "".join(rng.choices(letters, k=rng.randint(0, 60))) for _ in range(6)]
        size = rng.randint(10, 90) + 256 * (pre_tokenizer is BYTE_LEVEL)
        ours = saved_model(tw.train(texts, size, like=like), tmp_path)["model"]
        assert_same_model(ours, reference_model(stages, texts, size, **options))


def test_the_default_keeps_marks_in_their_words_and_loses_nothing():
    tok = tw.train(["தமிழ் हिन्दी می\u200cرود"], 400)
    for word in ("தமிழ்", " हिन्दी", " می\u200cرود"):
        assert tok.count(word) == 1
    assert tok.decode(tok.encode("\0 Other 🙂\r\n").ids) == "\0 Other 🙂\r\n"
    assert tok.notes == [
        f"The corpus has no pair left to merge at {len(tok)} of the 400 tokens asked for."
    ]


@pytest.mark.parametrize("name", ["mistral-v0.1-legacy", "qwen3", "clip"])
def test_like_keeps_stages_added_tokens_and_templates(name):
    like = tw.load(shared(f"tokenizers/{name}"))
    tok = tw.train(corpus("english")[:20], 1500, like=like)
    assert len(tok) == 1500 == len(tok.vocab())
    assert tok.special_tokens == like.special_tokens
    text = "Ünseen 語 and the <s> <|endoftext|> words"
    encodings = [one.encode(text) for one in (like, tok)]
    old, new = (
        [t for t, m in zip(e.tokens, e.special_tokens_mask, strict=True) if m] for e in encodings
    )
    assert old == new
    assert list(map(tok.id_to_token, encodings[1].ids)) == encodings[1].tokens
    assert tok.decode(encodings[1].ids) == like.decode(encodings[0].ids)
    assert not tok.vocab()["text"].str.strip().str.contains(" ").any()
    if like.chat_template:
        messages = [{"role": "user", "content": "Hi"}]
        assert tok.chat(messages).text == like.chat(messages).text


def test_every_form_of_corpus_gives_the_same_tokenizer(tmp_path, monkeypatch):
    texts = corpus("english")[:700]
    expected = tw.train(texts, 600).vocab()
    frame = pd.DataFrame({"text": texts, "title": "other words"})
    frame.to_parquet(tmp_path / "corpus.parquet")
    # Each thread's table of words starts afresh after every batch.
    monkeypatch.setattr(corpus_words, "_MOST_PER_THREAD", 10)
    for form in (tmp_path / "corpus.parquet", dd.from_pandas(frame, npartitions=3)):
        pd.testing.assert_frame_equal(tw.train(form, 600, column="text").vocab(), expected)


def test_what_cannot_be_trained_is_refused():
    with pytest.raises(tw.TokwidgetError, match="vocab_size is 255, but must be from 256 to"):
        tw.train(["a b"], 255)
    with pytest.raises(tw.TokwidgetError, match="vocab_size is 2, but must be from 3 to"):
        tw.train(["a b c"], 2, like=config(bpe([]), pre_tokenizer=WHITESPACE))
    for empty in ([], ["", None]):
        with pytest.raises(tw.TokwidgetError, match=r"no text\. .* from 256 to"):
            tw.train(empty, 300)
    with pytest.raises(tw.TokwidgetError, match="marks words with '##', which Unigram cannot"):
        tw.train(["a b"], 300, like="protein-wordpiece", model="Unigram")
    with pytest.raises(tw.TokwidgetError, match=r"model is 'bpe'\. Choose from 'BPE', "):
        tw.train(["a b"], 300, model="bpe")
    with pytest.raises(tw.TokwidgetError, match="vocab_size is 3, but must be from 4 to"):
        tw.train(["a b"], 3, model="Unigram")
    with pytest.raises(tw.TokwidgetError, match="has no role 'end'"):
        tw.train(["a b"], 300, special_tokens={"end": "</s>"})
    with pytest.raises(TypeError, match="vocab_size must be an int"):
        tw.train(["a b"], 300.0)


def test_distinct_words_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(corpus_words, "MOST_BYTES", 20)
    assert len(tw.train(["one two"] * 100, 257)) == 257
    with pytest.raises(tw.TokwidgetError, match="distinct words are past the limit"):
        tw.train(["one two three four five six"], 257)


def english_lines():
    """For training, and held out. The latter have no other characters."""
    lines = [" ".join(line.split()) for line in "".join(corpus("english")[:60]).split("\n")]
    texts = [line for k, line in enumerate(lines) if line and k // 20 % 5]
    return texts, list(filter(set("".join(texts)).issuperset, set(lines) - {"", *texts}))


def reference_count(model, pre_tokenizer, trainer, texts, held_out):
    reference = tokenizers.Tokenizer.from_str(
        json.dumps(config(model, pre_tokenizer=pre_tokenizer))
    )
    reference.train_from_iterator(texts, trainer)
    return sum(len(encoding.ids) for encoding in reference.encode_batch(held_out))


@pytest.mark.parametrize("model", ["BPE", "Unigram", "WordPiece", "WordLevel"])
def test_the_order_of_the_words_changes_nothing(model):
    """Threads number a corpus's words in whichever order they reach them."""
    texts, results = english_lines()[0], []
    for order in (texts, texts[::-1]):
        trained = tw.train([text for text in order if len(text) % 2], 1200, model=model)
        extended = tw.extend(trained, order, 300)
        results.append(
            [
                tok.to_dict()
                for tok in (trained, extended, tw.prune(extended, order, vocab_size=900))
            ]
        )
    assert results[0] == results[1]


def test_unigram_needs_no_more_tokens_than_the_other_trainers(monkeypatch):
    (texts, held_out), model = english_lines(), unigram([("<unk>", 0)])
    results = []
    for threads in "13":
        monkeypatch.setenv("TOKWIDGET_THREADS", threads)
        results.append(tw.train(texts, 1500, like=config(model, pre_tokenizer=METASPACE)))
    pd.testing.assert_frame_equal(results[0].vocab(), results[1].vocab(), check_exact=True)
    tok, file = results[0], io.BytesIO()
    assert len(tok) == 1500
    assert not unreachable(tok)
    assert np.exp(tok.vocab()["score"][1:]).sum() == pytest.approx(1, abs=0.02)

    options = {"vocab_size": 1500, "unk_token": "<unk>", "show_progress": False}
    trainer = tokenizers.trainers.UnigramTrainer(**options)
    assert tok.count(held_out).sum() <= reference_count(model, METASPACE, trainer, texts, held_out)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=file,
        vocab_size=1500,
        character_coverage=1,
        normalization_rule_name="identity",
        split_by_unicode_script=False,
        split_by_number=False,
        minloglevel=2,
    )
    theirs = sentencepiece.SentencePieceProcessor(model_proto=file.getvalue()).encode(held_out)
    assert tok.count(held_out).sum() <= sum(map(len, theirs))


def test_wordpiece_needs_no_more_tokens_than_wordpiece_trainer():
    (texts, held_out), model = english_lines(), wordpiece(["[UNK]"])
    tok = tw.train(texts, 1500, like=config(model, pre_tokenizer=WHITESPACE))
    options = {"vocab_size": 1500, "special_tokens": ["[UNK]"], "show_progress": False}
    trainer = tokenizers.trainers.WordPieceTrainer(**options)
    assert len(tok) == 1500
    assert tok.count(held_out).sum() <= reference_count(model, WHITESPACE, trainer, texts, held_out)


def test_wordlevel_takes_the_commonest_words_and_names_the_rest():
    tok = tw.train(["two one two, three three three"], 3, model="WordLevel")
    assert tok.vocab()["token"].tolist() == ["<unk>", "three", "two"]
    assert "In 2 words of the corpus, “,” and “one” will stay unknown" in tok.notes[-1]


@pytest.mark.parametrize("model", ["BPE", "Unigram", "WordPiece", "WordLevel"])
@pytest.mark.parametrize("size", [None, 3000])
def test_each_default_loses_nothing_and_works_in_transformers(model, size, tmp_path):
    texts = [*awkward_texts(["</s>"])[:60], "ab" * 1500, " தமிழ்\0 語", *corpus("english")[:2]]
    tok = tw.train(texts, size, model=model, special_tokens={"eos": "</s>", "pad": "<pad>"})
    if size is None and model != "WordLevel":
        learned = tok.vocab().query("kind == 'normal'")["token"].str.removeprefix("##")
        assert learned.str.len().max() == 1
    elif model == "WordLevel":
        words = {word for text in texts for word in tok.encode(text).tokens}
        assert set(tok.vocab()["token"]) == words | set(tok.special_tokens.values())
    else:
        assert len(tw.train(texts, model=model)) + 500 < len(tok) <= size
    assert tw.stats(tok, texts).summary["lost_rate"].item() == 0
    theirs = AutoTokenizer.from_pretrained(tok.save(tmp_path))
    assert (theirs.eos_token_id, theirs.pad_token_id) == (0, 1)
    texts.remove("ab" * 1500)
    assert theirs(texts).input_ids == [ids.tolist() for ids in tok.encode_batch(texts)]
    if model in ("BPE", "Unigram"):
        assert tok.decode(tok.encode(texts[-3]).ids) == texts[-3]


def test_like_unigram_keeps_its_stages_and_templates():
    like = tw.load(hub("google-t5/t5-small"))
    tok = tw.train(corpus("english")[:10], 700, like=like)
    assert len(tok) == 700
    assert tok.special_tokens == like.special_tokens
    assert tok.encode("ｔｈｅ <extra_id_1>").tokens == ["▁the", "<extra_id_1>", "</s>"]


def test_like_a_ctc_config_gives_its_vocabulary(tmp_path):
    tok = tw.train(["kaataba", "hello"], like="arabic-ctc")
    assert tok.encode("kaataba hello").tokens == [*"k", "aa", *"taba|he", "ll", "o"]
    assert list(notes_by_kind(tok)) == ["coverage"]
    theirs = AutoTokenizer.from_pretrained(tok.save(tmp_path))
    assert json.loads((tmp_path / "vocab.json").read_text())["|"] == tok.token_to_id("|")
    assert theirs("kaataba hello").input_ids == tok.encode("kaataba hello").ids


def test_like_vits_keeps_the_blank_and_filters_by_the_new_alphabet():
    tok = tw.train(["a b"], like="gujarati-tts")
    assert tok.encode("Aનb").tokens == ["|", "a", "|", "b", "|"]
    assert tok.token_to_id("|") == 0


@pytest.mark.parametrize("model", ["BPE", "Unigram"])
def test_a_pattern_that_suits_the_corpus_badly_is_named(model):
    rng, parts = random.Random(0), ["c1ccccc1", "C(=O)O", "CC", "N1CCOCC1", "[C@@H]2", "(Cl)"]
    smiles = ["".join(rng.choices(parts, k=5)) for _ in range(200)]
    tok = tw.train(smiles, 400, model=model)
    note = notes_by_kind(tok)["floor"]
    assert f"below {tw.stats(tok, smiles).summary['pieces'].item():,}:" in note.text
    better = eval(note.repair, {"tw": tw, "tok": tok, "corpus": smiles})
    assert better.count(smiles).sum() < tok.count(smiles).sum() / 2
    for name in ("english", "code"):
        assert "floor" not in notes_by_kind(tw.train(corpus(name)[:2], 3000, model=model))


def test_more_pairs_than_the_first_table_holds(monkeypatch):
    texts = corpus("english")[:3]
    expected = tw.train(texts, 400).vocab()
    monkeypatch.setattr(bpe_training, "_USUAL_PAIRS", 8)
    pd.testing.assert_frame_equal(tw.train(texts, 400).vocab(), expected)


def test_cls_and_sep_frame_each_text(tmp_path):
    roles = {"unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]"}
    tok = tw.train(["the ferry", "the pier"], 50, model="WordPiece", special_tokens=roles)
    pair = tok.encode("the", "pier")
    assert pair.tokens == ["[CLS]", "the", "[SEP]", "pier", "[SEP]"]
    theirs = AutoTokenizer.from_pretrained(tok.save(tmp_path))
    found = theirs("the", "pier", return_token_type_ids=True)
    assert (found.input_ids, found.token_type_ids) == (pair.ids, [0, 0, 0, 1, 1])
    assert "not_inserted" not in notes_by_kind(tok)


def test_notes_say_what_is_unknown_or_not_inserted_and_that_ids_moved():
    tok = tw.train(["a b"], model="Unigram", special_tokens={"bos": "<s>", "eos": "</s>"})
    notes = notes_by_kind(tok)
    assert list(notes) == ["coverage", "not_inserted"]
    repaired = eval(notes["not_inserted"].repair, {"tw": tw, "tok": tok})
    assert repaired.encode("a").tokens == ["<s>", "a", "</s>"]
    assert list(notes_by_kind(repaired)) == ["coverage"]
    assert not tw.train(["a b"]).notes
    assert "ids_moved" in notes_by_kind(tw.train(["a b"], like="french-bpe"))


def test_trained_tokenizers_are_told_apart_by_name():
    texts = corpus("english")[:1]
    names = [tw.train(texts, *size, model=m).name for m, *size in [("BPE", 300), ("Unigram", 99)]]
    assert names == ["BPE 300", "Unigram 99"]


def test_nothing_is_learned_from_a_test_split():
    splits = {name: datasets.Dataset.from_dict({"text": [name]}) for name in ("train", "test")}
    for learn in (tw.train, lambda texts: tw.extend("french-bpe", texts)):
        with pytest.raises(tw.TokwidgetError, match=r"several splits: .*train.*test"):
            learn(datasets.DatasetDict(splits))
