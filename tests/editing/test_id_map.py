"""`id_map` for tokens that survive an edit. test_extend.py has the pieces of new ones."""

import pytest

import tokwidget as tw
from resources import hub
from tiny_configs import bpe, config

BERT, SMOL = "google-bert/bert-base-uncased", "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = ["the ferry leaves the north pier at nine", "ο πορθμός φεύγει στις εννέα"]


@pytest.fixture(params=["in memory", "saved"])
def handed_on(request, tmp_path):
    def saved(tok):
        # A speech class cannot hold every stage.
        plain = tw.edit(tok.to_dict(), special_tokens=tok.special_tokens)
        return tw.load(plain.save(tmp_path))

    return saved if request.param == "saved" else lambda tok: tok


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("facebook/wav2vec2-base-960h", {"normalizer": {"type": "NFC"}}),
        ("openai-community/gpt2", {"pre_tokenizer": {"type": "Whitespace"}}),
        (SMOL, {"rename": {"<|im_end|>": "<|end|>", "<repo_name>": "<a>", "<reponame>": "<b>"}}),
        (BERT, {"rename": {"[unused0]": "tidewrack", "[unused9]": "[E1]"}}),
        (BERT, {"rename": {"[CLS]": "[SEP]", "[SEP]": "[CLS]"}}),
    ],
)
def test_every_token_keeps_its_row(name, edits, handed_on):
    old = tw.load(hub(name))
    new = handed_on(tw.edit(old, **edits))
    assert tw.id_map(old, new).tolist() == [[i] for i in range(len(old))]


def test_rows_last_through_a_chain_of_edits(handed_on):
    old = tw.load(hub(BERT))
    first = tw.edit(old, rename={"[MASK]": "<gap>"})
    renamed = tw.edit(first, rename={"<gap>": "<blank>"})
    pruned = tw.prune(renamed, TEXTS[:1])
    new = handed_on(tw.extend(pruned, TEXTS, 5))
    for start in (old, first, renamed):
        rows = tw.id_map(start, new)
        assert rows[: len(pruned)].tolist() == [
            [renamed.token_to_id(token)] for token in pruned.vocab().token
        ]
        assert all(rows)


def test_a_last_token_keeps_its_row_when_extending_brings_pruned_ones_back(handed_on):
    old = tw.load(hub("openai-community/gpt2"))
    pruned = tw.prune(tw.edit(old, rename={"<|endoftext|>": "<end>"}), ["the pier"])
    new = handed_on(tw.extend(pruned, ["and and"], 2))
    rows = tw.id_map(old, new)
    assert rows[new.token_to_id("<end>")] == [50256]
    assert rows[new.token_to_id("and")] == [old.token_to_id("and")]


def test_a_renamed_spare_token_keeps_its_row_when_the_other_spare_ones_go():
    old = tw.load(hub(BERT))
    new = tw.prune(tw.edit(old, rename={"[unused7]": "tidewrack"}), TEXTS)
    assert tw.id_map(old, new)[new.token_to_id("tidewrack")] == [old.token_to_id("[unused7]")]


def test_a_new_token_does_not_inherit_the_row_of_a_removed_one():
    old = tw.edit("numbers-bpe", add="<last>")
    new = tw.edit(old, remove="<last>", add="sixsix")
    assert tw.id_map(old, new)[len(old) - 1] == [old.token_to_id("six")] * 2


def test_text_that_the_old_tokenizer_leaves_out_starts_from_the_mean():
    old = tw.load(config(bpe(["a", "b"])))
    assert tw.id_map(old, tw.edit(old, add="x")).tolist() == [[0], [1], [0, 1]]
    bert = tw.load(hub(BERT))
    assert tw.id_map(bert, tw.edit(bert, add="\n")).iloc[-1] == [bert.token_to_id("[UNK]")]
