"""`prune`, and `size_curve`, whose every value is what `prune` counts."""

import contextlib
import random
import re
from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from format_checks import awkward_texts
from pipeline_comparison import NoAnswer, asking_the_reference
from random_pipelines import random_case
from resources import corpus, hub, shared
from tiny_configs import WHITESPACE, added, bpe, config, unigram, wordlevel, wordpiece
from tokenizer_notes import notes_by_kind
from tokwidget import unicode
from tokwidget.analysis.audit.unreachable import unreachable
from tokwidget.editing.pruning import size_curve


def stored(tok):
    return tok.vocab()["token"].tolist()


def assert_cut_alike(old, new, texts):
    old_ids = np.array([ids[0] for ids in tw.id_map(old, new)])
    for before, after in zip(old.encode_batch(texts), new.encode_batch(texts), strict=True):
        assert before.tolist() == old_ids[after].tolist()


def assert_curve_is_exact(tok, texts, sizes=None):
    found = tw.size_curve(tok, texts)["tokens"]
    assert found.index[-1] == len(tok)
    for size in found.index if sizes is None else sizes(found.index):
        smaller = tw.prune(tok, vocab_size=size)
        assert len(smaller) == size
        assert found[size] == smaller.count(texts, add_special_tokens=False).sum(), size


@pytest.mark.parametrize(
    "source",
    [
        lambda: hub("FacebookAI/roberta-base"),
        lambda: hub("google-bert/bert-base-uncased"),
        lambda: hub("google-t5/t5-small"),
        lambda: shared("tokenizers/mistral-v0.3/tokenizer.model"),
        lambda: shared("tokenizers/clip"),
    ],
    ids=["byte-level", "wordpiece", "unigram", "sentencepiece", "suffix"],
)
def test_the_corpus_is_cut_as_before_and_nothing_new_is_lost(source):
    old, texts = tw.load(source()), corpus("english")[:10] + corpus("code")[:3]
    new = tw.prune(old, texts)
    assert len(new) < len(old) / 3
    assert_cut_alike(old, new, texts)
    assert new.vocab().index.tolist() == list(range(len(new)))
    others = awkward_texts() + corpus("multilingual")[::300]
    lost = tw.stats({"old": old, "new": new}, others).summary["lost_rate"]
    assert lost["new"] <= lost["old"]
    known = set(map(old.id_to_token, unreachable(old)))
    assert set(map(new.id_to_token, unreachable(new))) <= known


def test_parts_stay_and_the_least_used_go_first():
    merges = ["a b", "ab c", "c c", "b b"]
    model = bpe(["a", "b", "c", "ab", "abc", "cc", "bb", "spare"], merges)
    tok = tw.load(config(model, pre_tokenizer=WHITESPACE, added_tokens=[added(8, "<s>")]))
    texts = ["abc bb bb"]
    assert stored(tw.prune(tok, texts)) == ["a", "b", "c", "ab", "abc", "bb", "<s>"]
    assert stored(tw.prune(tok, texts, vocab_size=5)) == ["a", "b", "c", "bb", "<s>"]
    assert stored(tw.prune(tok, texts, vocab_size=6)) == ["a", "b", "c", "ab", "bb", "<s>"]
    assert stored(tw.prune(tok, vocab_size=7)) == ["a", "b", "c", "ab", "abc", "cc", "<s>"]
    assert len(tok) == 9


def test_a_whole_word_needs_no_parts():
    model = bpe(["a", "b", "ab", "bb", "abb"], ["b b", "a b", "ab b"], ignore_merges=True)
    tok = tw.load(config(model, pre_tokenizer=WHITESPACE))
    assert stored(tw.prune(tok, ["abb"])) == ["a", "b", "abb"]
    assert_curve_is_exact(tok, ["abb abb aabb ab"])


def test_text_that_looks_like_a_prefix():
    merges = ["# ###", "## ###", "a ##a"]
    model = bpe(["#", "###", "a", "##a", "##", "aa"], merges, continuing_subword_prefix="##")
    tok = tw.load(config(model, pre_tokenizer=WHITESPACE))
    assert tok.encode("###").tokens == ["###"]
    assert_cut_alike(tok, tw.prune(tok, ["###"]), ["###"])
    assert_curve_is_exact(tok, ["aa ## a"])
    with pytest.raises(tw.TokwidgetError, match="merges '###' into what looks like an affix"):
        tw.size_curve(tok, ["aa ###"])


def test_a_piece_stays_if_its_character_has_no_other():
    tok = tw.load(config(wordpiece(["[UNK]", "a", "##b", "ab", "ax"])))
    assert stored(tw.prune(tok, ["a"])) == ["[UNK]", "a", "##b", "ax"]
    pieces = [("?", 0), ("a", -9), ("aaa", -3), ("aa", -2), ("ax", -1)]
    assert stored(tw.prune(config(unigram(pieces)), vocab_size=4)) == ["?", "a", "aa", "ax"]


def test_wordpiece_keeps_the_way_to_such_a_piece():
    tok = config(wordpiece(["[UNK]", "a", "##b", "##c", "##cx", "##bc", "ab", "ac"]))
    pruned = tw.prune(tok, ["acbc"])
    assert pruned.encode("abcx").tokens == ["ab", "##cx"]
    assert "does not use, 1 stay" in pruned.notes[-1]
    for size in range(5, 9):
        sized = tw.prune(tok, vocab_size=size)
        assert len(sized) == size and "[UNK]" not in sized.encode("abcx").tokens


def test_random_word_pieces_lose_no_word():
    rng, sized = random.Random(3), 0
    for _ in range(120):
        prefix, letters = rng.choice([("##", "abx"), ("##", "ab#"), ("", "abx")])
        stems = ["".join(rng.choices(letters, [3, 3, 1], k=rng.randint(2, 3))) for _ in range(14)]
        tokens = [rng.choice(["", prefix, prefix]) + stem for stem in stems]
        tokens = dict.fromkeys(["[UNK]", "a", "b", prefix + "a", prefix + "b", *tokens])
        old = tw.load(config(wordpiece(list(tokens), continuing_subword_prefix=prefix)))
        words = ["".join(word) for n in range(1, 7) for word in product(letters, repeat=n)]
        known = [w for w, ids in zip(words, old.encode_batch(words), strict=True) if ids[0]]
        results = [tw.prune(old, rng.sample(known, 2))]
        with contextlib.suppress(tw.TokwidgetError):
            results.append(tw.prune(old, vocab_size=max(len(old) - 2, len(results[0]))))
            sized += 1
        for new in results:
            assert all(ids[0] for ids in new.encode_batch(known)), tokens
    assert sized > 100


def test_dropped_words_of_a_word_list_are_said_to_be_unknown():
    tok = config(wordlevel(["[UNK]", "one", "two"]), pre_tokenizer=WHITESPACE)
    pruned = tw.prune(tok, ["two"])
    assert pruned.encode("one two").ids == [0, 1]
    assert "dropped words are unknown" in pruned.notes[-1]


def test_random_pipelines_cut_their_corpus_as_before():
    rng, compared = random.Random(5), 0
    for _ in range(150):
        try:
            with asking_the_reference():
                source, texts = random_case(rng)
            old = tw.load(source)
            before = [old.encode(text).tokens for text in texts]
            new = tw.prune(old, texts)
        except (NoAnswer, tw.TokwidgetError):
            continue
        assert [new.encode(text).tokens for text in texts] == before, source
        compared += 1
    assert compared > 80


def random_bpe(rng):
    """Merges in any order, and several for one token."""
    tokens, merges = list("abc"), set()
    for _ in range(rng.randint(1, 14)):
        left, right = rng.choices(tokens, [3 / len(token) for token in tokens], k=2)
        merges.add((left, right))
        tokens += [left + right] * (left + right not in tokens)
    merges = sorted(merges, key=lambda pair: (tokens.index("".join(pair)), pair))
    if rng.random() < 0.7:
        rng.shuffle(merges)
    model = bpe([*tokens, "cabcab"], merges, ignore_merges=rng.random() < 0.4)
    return tw.load(config(model, pre_tokenizer=WHITESPACE, added_tokens=[added(99, "<s>")]))


def test_the_curve_is_exact_for_merges_in_any_order():
    rng = random.Random(2)
    for _ in range(60):
        tok = random_bpe(rng)
        texts = ["".join(rng.choices([*"aaabbc ", "<s>"], k=200)), " ".join(stored(tok))]
        assert_curve_is_exact(tok, texts)


@pytest.mark.parametrize("name", ["mistral-v0.3/tokenizer.model", "tiktoken/cl100k_base.tiktoken"])
def test_the_curve_is_exact_for_real_tokenizers(name):
    tok = tw.load(shared(f"tokenizers/{name}"))
    # SentencePiece's runs of spaces tie in rank, and come last.
    sizes = lambda index: [*index[:: len(index) // 3], index[-9]]  # noqa: E731
    assert_curve_is_exact(tok, corpus("code")[::100] + corpus("multilingual")[::200], sizes)


def test_a_column_for_each_group():
    frame = pd.read_csv(shared("corpora/udhr.csv"))[["language", "text"]][:150]
    frame.loc[[3, 140], "text"] = ["<s>a          b</s>", None]
    tok = tw.load(shared("tokenizers/mistral-v0.1-legacy"))
    found = tw.size_curve(tok, frame, by="language")
    assert found.index.name == "vocab_size"
    counts = tw.prune(tok, vocab_size=9000).count(frame["text"], add_special_tokens=False)
    assert found.loc[9000].to_dict() == counts.groupby(frame["language"]).sum().to_dict()
    lazy = tw.size_curve(tok, dd.from_pandas(frame, npartitions=4), by="language")
    pd.testing.assert_frame_equal(lazy, found)


def test_impossible_requests_give_the_possible_range(monkeypatch):
    tok = config(bpe(["a", "b", "ab"], ["a b"]))
    for size in (1, 4):
        with pytest.raises(tw.TokwidgetError, match=f"is {size}, but must be from 2 to 3"):
            tw.prune(tok, vocab_size=size)
    for call in (tw.prune, lambda t: tw.prune(t, []), lambda t: tw.size_curve(t, [""])):
        with pytest.raises(tw.TokwidgetError, match="from 2 to 3"):
            call(tok)
    with pytest.raises(tw.TokwidgetError, match="only for BPE"):
        tw.size_curve("protein-wordpiece", ["A"])
    with pytest.raises(tw.TokwidgetError, match="cannot encode 'x'"):
        tw.size_curve(config(bpe(["a"], unk_token="?"), pre_tokenizer=WHITESPACE), ["a x"])
    monkeypatch.setattr(size_curve, "MOST_CELLS", 4)
    with pytest.raises(tw.TokwidgetError, match=r"3 groups, .* the limit is 2"):
        tw.size_curve(tok, pd.DataFrame({"text": "a", "kind": [1, 2, 3]}), by="kind")


def test_an_added_token_that_merges_also_make_is_one_token_at_every_size():
    model = bpe(["a", "b", "ab", "abb"], ["a b", "ab b"])
    tok = tw.load(config(model, pre_tokenizer=WHITESPACE, added_tokens=[added(3, "abb")]))
    assert_curve_is_exact(tok, ["abb abb ab"])
    assert stored(tw.prune(tok, ["abb a"])) == ["a", "b", "abb"]


@pytest.mark.parametrize(
    ("model", "kept", "fate"),
    [
        (bpe([*"?abx", "ab", "xb"], ["a b", "x b"], unk_token="?"), [*"?ab", "ab"], "unknown"),
        (bpe([*"abx", "ab"], ["a b"]), [*"ab", "ab"], "left out"),
        (bpe([*"abx", "<0x78>"], byte_fallback=True), [*"ab", "<0x78>"], "in bytes"),
        (wordpiece(["[UNK]", "a", "##b", "x", "ay"]), ["[UNK]", "a", "##b"], "unknown"),
        (unigram([("?", 0), ("a", -9), ("x", -1), ("by", -1), ("b", -1)]), [*"?ab"], "unknown"),
    ],
)
def test_foreign_characters_go_on_request(model, kept, fate):
    tok = tw.load(config(model, pre_tokenizer=WHITESPACE))
    pruned = tw.prune(tok, ["ab"], keep_alphabet=False)
    assert stored(pruned) == kept
    assert fate in pruned.notes[-1]
    for size in range(len(kept), len(tok) + 1):
        sized = tw.prune(tok, ["ab"], vocab_size=size, keep_alphabet=False)
        assert len(sized) == size
        assert_cut_alike(tok, sized, ["ab"])
    with pytest.raises(tw.TokwidgetError, match="needs a corpus"):
        tw.prune(tok, vocab_size=3, keep_alphabet=False)


def test_xlm_roberta_can_lose_its_other_scripts():
    old, texts = tw.load(hub("FacebookAI/xlm-roberta-base")), corpus("english")[:5]
    new = tw.prune(old, texts, keep_alphabet=False)
    assert len(new) < 2000
    assert [new.encode(t).tokens for t in texts] == [old.encode(t).tokens for t in texts]


def test_pruning_says_that_ids_moved():
    tok = config(bpe(["a", "b", "ab", "bb"], ["a b", "b b"]))
    assert (
        "1 id moved, from “bb” on: 3 is now 2"
        in notes_by_kind(tw.prune(tok, ["bb"]))["ids_moved"].text
    )
    assert "ids_moved" not in notes_by_kind(tw.prune(tok, ["ab"]))


# Latin with its marks, and signs that share bytes with other scripts or that NFKC makes Greek.
LATIN = [*"aabeéñßạ  .1", "e\u0301", "×", "€", "€€", "🙂", "µm", "ℵ ", "\ue000"]
OTHERS = [*"μαβжяḀ語ἀ", "אב", "μm"]


def random_texts(rng, parts, count):
    return ["".join(rng.choices(parts, k=rng.randint(1, 40))) for _ in range(count)]


@pytest.mark.parametrize("keep_alphabet", [True, False])
@pytest.mark.parametrize("model", ["bytes", "BPE", "Unigram", "WordPiece"])
def test_any_text_in_the_kept_scripts_is_cut_as_before(model, keep_alphabet):
    rng, (script_of, names) = random.Random(6), unicode.scripts()
    like = config(bpe(["?"], unk_token="?"), pre_tokenizer=WHITESPACE) if model == "BPE" else None
    for normalizer in (None, {"type": "NFKC"}):
        texts = random_texts(rng, LATIN + OTHERS, 300)
        old = tw.train(texts, 700, like=like, model=model.replace("bytes", "BPE"))
        old = tw.edit(old, normalizer=normalizer)
        new = tw.prune(old, scripts=["Latin"], keep_alphabet=keep_alphabet)
        assert_cut_alike(old, new, random_texts(rng, LATIN, 300))
        assert "coverage" not in notes_by_kind(new)
        longer = new.vocab().query("token.str.removeprefix('##').str.len() > 1")["text"]
        assert "Cyrillic" not in {names[script_of[ord(c)]] for c in "".join(longer)}
        for size in (None, (len(old) + len(new)) // 2):
            both = tw.prune(old, ["жя жяж"], vocab_size=size, scripts="Latin")
            assert_cut_alike(old, both, ["жя жяж", *random_texts(rng, LATIN, 100)])
            assert len(both) == size or (size is None and len(new) <= len(both) < len(old))


def test_a_real_byte_level_vocabulary_keeps_the_partial_characters_of_a_script():
    frame, old = pd.read_csv(shared("corpora/udhr.csv")), tw.load(shared("tokenizers/qwen3"))
    new = tw.prune(old, scripts=["Tamil", "Hangul"])
    texts = frame[frame["script"].isin(["Taml", "Hang", "Kore"])]["text"]
    assert len(texts) >= 60 and len(new) < len(old) / 5
    assert_cut_alike(old, new, texts[~texts.str.contains("[A-Za-z]")])


def test_wrong_scripts_and_too_small_a_size_for_them_are_refused():
    with pytest.raises(tw.TokwidgetError, match=r"no script 'Latn'.* such as 'Latin'"):
        tw.prune("numbers-bpe", scripts=["Latn"])
    with pytest.raises(tw.TokwidgetError, match="must be from 79 to 79"):
        tw.prune("numbers-bpe", scripts=["Latin"], vocab_size=60)


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-t5/t5-small"])
def test_the_estimate_for_unseen_text_holds_on_held_out_text(name):
    old, lines = tw.load(hub(name)), "".join(corpus("english")[:200]).split(". ")
    random.Random(0).shuffle(lines)
    seen, held_out = lines[::2], lines[1::2]
    new = tw.prune(old, dd.from_pandas(pd.Series(seen), npartitions=3))
    assert new.notes == tw.prune(old, seen).notes
    kept = [ids[0] for ids in tw.id_map(old, new)]
    is_gone = [~np.isin(ids, kept) for ids in old.encode_batch(held_out, add_special_tokens=False)]
    estimates = map(float, re.findall(r"([\d.]+)%", notes_by_kind(new)["coverage"].text))
    actual = [100 * np.concatenate(is_gone).mean(), 100 * np.mean([row.any() for row in is_gone])]
    assert list(estimates) == pytest.approx(actual, rel=0.15)
