import random

import dask
import dask.bag
import dask.dataframe as dd
import datasets
import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from conversations import SMOL, TOOLS, conversation, ours, random_conversation
from resources import hub

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROLES = {"chat_template": "{% for m in messages %}<{{ m.role }}>{{ m.content }}<e>{% endfor %}"}
GOOD = conversation("Hi", "Hello.")
SPOILED = [
    ({"messages": None}, "no conversation"),
    ({"messages": conversation("Hi", None)}, "cannot be rendered"),
    ({"messages": conversation("Hi")}, "no answer"),
    ({"messages": conversation("Hi", "")}, "is empty"),
    ({"messages": GOOD, "tools": TOOLS}, "the tool 'weather'"),
]


def random_rows(count):
    rng = random.Random(2)
    return [random_conversation(rng, False) for _ in range(count)]


def as_lists(rows):
    cells = rows[["input_ids", "labels"]].map(lambda ids: ids if ids is None else ids.tolist())
    return cells.to_numpy().tolist()


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("train_on", ["all", "last"])
def test_rows_are_those_of_chat_and_sums_those_of_stats(tmp_path, side, train_on):
    (tmp_path / "tokenizer.json").write_bytes((hub(SMOL) / "tokenizer.json").read_bytes())
    (tmp_path / "tokenizer_config.json").write_text(f'{{"truncation_side": "{side}"}}')
    tok, chat = tw.load(tmp_path), {**ROLES, "train_on": train_on}
    corpus = [row + conversation("And? " * at) for at, row in enumerate(random_rows(20))]
    stats = tw.stats(tok, corpus, chat=chat)
    for limit in (1, 30, 10**12):
        rows = tw.encode_chats(tok, corpus, max_length=limit, chat=chat)
        for messages, (ids, labels) in zip(corpus, as_lists(rows), strict=True):
            cut = tok.chat(messages, truncation=True, max_length=limit, **chat)
            assert ids == cut.ids
            assert labels == np.where(cut.assistant_mask, ids, -100).tolist()
        assert rows.input_ids[0].dtype == rows.labels[0].dtype == np.int32
        sums = rows[["length", "assistant_tokens"]].sum().tolist()
        assert sums == stats.summary[["tokens", "assistant_tokens"]].iloc[0].tolist()
        rates = stats.length_limits(limit).iloc[0]
        assert rates.assistant_cut_rate == pytest.approx(rows.assistant_cut.sum() / sums[1])
        assert rates.no_assistant_rate == (rows.assistant_cut == rows.assistant_tokens).mean()


def test_spoiled_rows_say_why():
    corpus = [{"messages": GOOD}, *(row for row, _ in SPOILED)]
    with pytest.warns(UserWarning, match="with a problem: 5 of 6"):
        rows = tw.encode_chats(ours(SMOL), corpus)
    assert rows.problem[0] is pd.NA
    for problem, (_, cause) in zip(rows.problem[1:], SPOILED, strict=True):
        assert cause in problem
    assert rows.input_ids.isna().tolist() == [False, True, True, False, False, False]
    assert rows.length.isna().tolist() == rows.input_ids.isna().tolist()


def test_a_row_without_a_mask_has_ids_and_no_labels():
    twice = "{% for m in messages %}{{ m.content }}={{ messages[0].content }};{{ m.content }}"
    chat = {"chat_template": twice + "{% endfor %}"}
    row = tw.encode_chats("french-bpe", [GOOD], chat=chat).iloc[0]
    assert (len(row.input_ids), row.labels, row.assistant_tokens) == (row.length, None, pd.NA)
    assert "mask cannot be told" in row.problem


def test_ids_that_autotokenizer_would_not_give_are_warned_of():
    with pytest.warns(UserWarning, match="as_transformers=True"):
        tw.encode_chats(ours(SMOL), [GOOD])


def test_a_limit_that_leaves_no_label_is_a_problem():
    whole = tw.encode_chats(ours(SMOL), [GOOD])
    prompt = int((whole.labels[0] != -100).argmax())
    with pytest.warns(UserWarning, match="with a problem: 1 of 1"):
        rows = tw.encode_chats(ours(SMOL), [GOOD], max_length=prompt)
    assert rows.problem[0].startswith("The answer is cut off:")
    assert tw.encode_chats(ours(SMOL), [GOOD], max_length=prompt + 1).problem.isna().all()


def test_an_answer_to_a_missing_instruction_is_not_learned():
    corpus = [{"instruction": said, "input": "", "output": "4"} for said in ("2+2?", None)]
    rows = tw.encode_chats(ours(SMOL), corpus)
    assert rows.labels.isna().tolist() == [False, True]
    assert rows.problem[1].startswith("It has no prompt:")


@pytest.mark.parametrize(
    "corpus",
    [
        [GOOD, GOOD],
        [GOOD, None, []],
        [{"chosen": GOOD, "rejected": conversation("Hi", "No, no.")}],
    ],
)
def test_the_frame_goes_into_parquet_and_a_dataset(tmp_path, corpus):
    rows = tw.encode_chats("french-bpe", corpus, chat=ROLES)
    rows.to_parquet(tmp_path / "rows.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "rows.parquet"), rows)
    dataset = datasets.Dataset.from_pandas(rows)
    assert dataset.features["labels"].feature.dtype == "int32"
    assert [[row["input_ids"], row["labels"]] for row in dataset] == as_lists(rows)


@pytest.mark.parametrize("form", ["bag", "frame"])
def test_a_dask_corpus_is_encoded_when_it_is_computed(tmp_path, form):
    table = pd.DataFrame({"messages": [*random_rows(8), [], None]})
    expected = tw.encode_chats("french-bpe", table, chat=ROLES)
    corpus = dd.from_pandas(table, 5)
    if form == "bag":
        corpus = dask.bag.from_sequence(table.to_dict("records"), npartitions=5)
    rows = tw.encode_chats("french-bpe", corpus, chat=ROLES)
    assert isinstance(rows, dd.DataFrame)
    with dask.config.set(scheduler="threads"):
        assert as_lists(rows.compute()) == as_lists(expected)
        rows[rows.problem.isna()].to_parquet(tmp_path / "rows")
    saved, kept = pd.read_parquet(tmp_path / "rows"), expected[expected.problem.isna()]
    assert (as_lists(saved), saved.index.tolist()) == (as_lists(kept), kept.index.tolist())


@pytest.mark.parametrize(
    ("corpus", "options", "error", "cause"),
    [
        (["a"], {"chat": ROLES}, tw.TokwidgetError, "holds text"),
        (dask.bag.from_sequence(["a"]), {"chat": ROLES}, tw.TokwidgetError, "holds text"),
        ([GOOD], {}, tw.TokwidgetError, "no default chat template"),
        ([GOOD], {"chat": ROLES | {"train_on": "first"}}, tw.TokwidgetError, "'all' or 'last'"),
        ([GOOD], {"chat": ROLES | {"max_length": 9}}, tw.TokwidgetError, "as max_length="),
        ([GOOD], {"chat": ROLES, "max_length": 0}, tw.TokwidgetError, "at least 1"),
        ([GOOD], {"chat": ROLES, "max_length": 9.5}, TypeError, "must be an int"),
    ],
)
def test_wrong_arguments(corpus, options, error, cause):
    with dask.config.set(scheduler="synchronous"), pytest.raises(error, match=cause):
        tw.encode_chats("french-bpe", corpus, **options)


def test_one_conversation_passed_as_the_corpus_gets_the_way_out():
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    with pytest.raises(tw.TokwidgetError, match="in a list of its own"):
        tw.encode_chats(ours(SMOL), messages)
