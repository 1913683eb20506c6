import json
import random

import dask
import dask.bag
import dask.dataframe as dd
import datasets
import distributed
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import tokwidget as tw
from conversations import (
    SMOL,
    TOOLS,
    call_and_result,
    conversation,
    ours,
    random_conversation,
    reference,
    template,
)
from resources import hub, shared

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LIMITS = [1, 20, 40, 90, 10**12]
COLUMNS = ["documents", "tokens", "assistant_tokens", "overhead_tokens", "failed"]
ROLES = "{% for m in messages %}{{ m.role }}: {{ m.content }}</s>{% endfor %}"


def random_rows(count, with_tools=True):
    rng = random.Random(1)
    return [random_conversation(rng, with_tools) for _ in range(count)]


def one_by_one(tok, rows, **options):
    return [tok.chat(row, add_generation_prompt=False, **options) for row in rows]


def assert_agrees_with_chat(tok, rows, **options):
    stats, chats = tw.stats(tok, rows, chat=options), one_by_one(tok, rows, **options)
    assert stats.lengths.iloc[:, 0].tolist() == [len(chat.ids) for chat in chats]
    assistant = sum(sum(chat.assistant_mask) for chat in chats)
    frames = pd.concat(chat.to_frame() for chat in chats)
    overhead = frames.tokens[frames.part == "overhead"].sum()
    expected = [len(rows), frames.tokens.sum(), assistant, overhead, 0]
    assert stats.summary[COLUMNS].iloc[0].tolist() == expected
    for (_, limit), rates in stats.length_limits(LIMITS).iterrows():
        cut = one_by_one(tok, rows, truncation=True, max_length=limit, **options)
        kept = np.array([sum(chat.assistant_mask) for chat in cut])
        assert rates.assistant_cut_rate == pytest.approx(1 - kept.sum() / assistant)
        assert rates.no_assistant_rate == pytest.approx(np.mean(kept == 0))


@pytest.mark.parametrize("name", [SMOL, "qwen3", "deepseek-v3", "gpt-oss"])
def test_lengths_are_those_of_transformers(name):
    options = {"chat_template": template("openai-gpt-oss-120b")} if name == "gpt-oss" else {}
    rows = random_rows(300)
    expected = reference(name).apply_chat_template(rows, tools=TOOLS, **options)["input_ids"]
    tok = tw.load(reference(name))
    stats = tw.stats(tok, [{"messages": row, "tools": TOOLS} for row in rows], chat=options)
    assert stats.lengths.iloc[:, 0].tolist() == list(map(len, expected))


def test_figures_are_those_of_each_chat():
    # Qwen3 composes the last row's accent, so that its tokens do not spell its text.
    rows = [*random_rows(40), conversation("Hi"), conversation("e\u0301te\u0301", "e\u0301 a")]
    assert_agrees_with_chat(ours("qwen3"), rows, enable_thinking=False)


@pytest.mark.parametrize("name", ["mistral-v0.1-legacy", "mistral-v0.3/tokenizer.model", "bert"])
def test_tokenizers_that_rewrite_the_text(name):
    source = (
        hub("google-bert/bert-base-uncased") if name == "bert" else shared(f"tokenizers/{name}")
    )
    assert_agrees_with_chat(tw.load(source), random_rows(25, False), chat_template=ROLES)


def test_truncation_from_the_left(tmp_path):
    (tmp_path / "tokenizer.json").write_bytes((hub(SMOL) / "tokenizer.json").read_bytes())
    (tmp_path / "tokenizer_config.json").write_text('{"truncation_side": "left"}')
    rows = [row + conversation("And? " * at) for at, row in enumerate(random_rows(25, False))]
    assert_agrees_with_chat(tw.load(tmp_path), rows, chat_template=ROLES)


RECORDS = [
    {"id": "a", "messages": conversation("Hi", "Hello."), "tools": None, "set": "x"},
    {"id": "b", "messages": [{"role": "user", "content": None}], "tools": None, "set": "y"},
    {"id": "c", "messages": None, "tools": None, "set": "x"},
    {
        "id": "d",
        "messages": conversation("Rain?") + call_and_result({"city": "Pau"}, "Wet"),
        "tools": json.dumps(TOOLS),
        "set": "y",
    },
]


def json_lines(folder):
    (folder / "sft.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    return folder / "sft.jsonl"


def parquet(folder):
    pyarrow.parquet.write_table(pa.Table.from_pylist(RECORDS), folder / "sft.parquet")
    return folder / "sft.parquet"


def dask_frame(_):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(pd.DataFrame(RECORDS), npartitions=4)


@pytest.mark.parametrize(
    "form",
    [
        json_lines,
        parquet,
        dask_frame,
        pytest.param(lambda _: dd.from_pandas(pd.DataFrame(RECORDS), 4), id="dask's strings"),
        pytest.param(lambda folder: dd.read_json(json_lines(folder)), id="dask from JSON"),
        pytest.param(lambda folder: dd.read_parquet(parquet(folder)), id="dask from parquet"),
        pytest.param(lambda _: iter(RECORDS), id="generator"),
        pytest.param(lambda _: pd.DataFrame(RECORDS), id="pandas"),
        pytest.param(lambda folder: pd.read_parquet(parquet(folder)), id="pandas from parquet"),
        pytest.param(lambda folder: pl.read_parquet(parquet(folder)), id="polars"),
        pytest.param(lambda _: datasets.Dataset.from_list(RECORDS), id="datasets"),
        pytest.param(lambda _: dask.bag.from_sequence(RECORDS, npartitions=4), id="bag"),
    ],
)
def test_every_form_of_corpus(form, tmp_path):
    toks = {"qwen3": ours("qwen3"), "smol": ours(SMOL)}
    with dask.config.set(scheduler="threads"):
        stats = tw.stats(toks, form(tmp_path), by="set")
        lengths = dask.compute(stats.lengths)[0]
    for name, tok in toks.items():
        (first,) = one_by_one(tok, [RECORDS[0]["messages"]])
        (last,) = one_by_one(tok, [RECORDS[3]["messages"]], tools=TOOLS)
        assert lengths[name].tolist() == [len(first.ids), pd.NA, pd.NA, len(last.ids)]
        groups = stats.groups.xs(name, level="tokenizer")
        assert groups.assistant_tokens.tolist() == [sum(c.assistant_mask) for c in (first, last)]
        assert groups[["documents", "missing", "failed"]].to_numpy().tolist() == [
            [1, 1, 0],
            [1, 0, 1],
        ]
    notes = "\n".join(stats.notes)
    assert "qwen3 cannot render 1 conversation, counted as `failed`" in notes
    assert "It is row 1: " in notes
    assert "smol, in 1 conversation at row 3: The tool 'weather'" in notes


def test_on_a_cluster():
    rows, tok = [*random_rows(70), []], tw.load("french-bpe")
    expected = tw.stats(tok, rows, chat={"chat_template": ROLES})
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.Client(processes=False, n_workers=1, **options):
        bag = dask.bag.from_sequence(rows, partition_size=1)
        stats = tw.stats(tok, bag, chat={"chat_template": ROLES})
    pd.testing.assert_frame_equal(stats.summary, expected.summary)
    pd.testing.assert_frame_equal(stats.length_limits(LIMITS), expected.length_limits(LIMITS))
    assert stats.notes == expected.notes


def test_sharegpt_and_text_parts_measure_the_same():
    plain = conversation("Hi there", "Hello.")
    sharegpt = [{"from": "human", "value": "Hi there"}, {"from": "gpt", "value": "Hello."}]
    parts = [{**m, "content": [{"type": "text", "text": m["content"]}]} for m in plain]
    first, *others = (
        tw.stats(ours("qwen3"), [{"conversations": row}]).summary
        for row in (plain, sharegpt, parts)
    )
    for other in others:
        pd.testing.assert_frame_equal(other, first)


def test_bad_rows_are_counted_and_named():
    bad = [[], [{"content": "a"}], ["a"], conversation("\ud800"), conversation("a", None)]
    rows = [{"messages": row} for row in [conversation("a", "b")] * 300 + bad]
    rows.append({"messages": conversation("a", "b"), "tools": "not JSON"})
    with pytest.warns(UserWarning, match="6 conversations.* row 300: There are no messages"):
        stats = tw.stats(ours(SMOL), rows)
    assert stats.summary[["documents", "missing", "failed"]].iloc[0].tolist() == [300, 0, 6]


def test_a_mask_that_cannot_be_told_is_not_counted_as_none():
    twice = "{% for m in messages %}{{ m.content }}={{ messages[0].content }};{{ m.content }}"
    options = {"chat_template": twice + "{% endfor %}"}
    stats = tw.stats("french-bpe", [conversation("a", "b")], chat=options)
    assert stats.summary.assistant_tokens.isna().all()
    assert stats.length_limits(9).no_assistant_rate.isna().all()
    assert "mask of 1 conversation cannot be told" in " ".join(stats.notes)


@pytest.mark.parametrize(
    ("corpus", "chat", "cause"),
    [
        ([conversation("a")], None, r"french-bpe has no default chat template.*chat=\{"),
        ("absent.jsonl", {"enable_thinking": False}, "has no default chat template"),
        (["a"], {"chat_template": ROLES}, "this one holds text"),
        ([conversation("a")], {"chat_template": "{% if %}"}, "line 1"),
        ([conversation("a")], {"chat_template": ROLES, "max_length": 9}, "length_limits"),
        ([conversation("a")], {"chat_template": "{{ 'a' * 10 ** 9 }}"}, "was stopped"),
    ],
)
def test_what_ends_a_run(corpus, chat, cause):
    with pytest.raises(tw.TokwidgetError, match=cause):
        tw.stats("french-bpe", corpus, chat=chat)
