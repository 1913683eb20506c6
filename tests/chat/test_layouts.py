"""Each layout of a fine-tuning set gives the conversations that its trainer would make of it."""

import json

import dask
import dask.bag
import dask.dataframe as dd
import datasets
import pandas as pd
import pytest

import tokwidget as tw
from conversations import SYSTEM, TOOLS, answer, conversation

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TEMPLATE = (
    "{% if tools %}<tools>{{ tools | tojson }}<e>{% endif %}{{ 'terse' if terse }}"
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}"
    "{% for c in m.tool_calls or [] %}{{ c.function | tojson }}{% endfor %}<e>{% endfor %}"
    "{{ '<assistant>' if add_generation_prompt }}"
)
CHAT = {"chat_template": TEMPLATE, "eos_token": None}
ASK, YES = conversation("Vent ?", "Oui.")
NO = answer("Non.")
EARLIER = conversation("Pluie ?", "Peu.")
HUMAN, GPT = {"from": "human", "value": "Vent ?"}, {"from": "gpt", "value": "Oui."}
LAST = {"train_on": "last"}
PAIR = [[ASK, YES], [ASK, NO]]
LONG_PAIR = [[*EARLIER, ASK, YES], [*EARLIER, ASK, NO]]
# A row, its conversations, and the arguments with which `tok.chat` gives their ids and masks.
ROWS = {
    "system": ({"system": "Be brief.", "conversations": [HUMAN, GPT]}, [[SYSTEM, ASK, YES]], {}),
    "functions": (
        {"messages": [ASK, YES], "functions": [TOOLS[0]["function"]]},
        [[ASK, YES]],
        {"tools": TOOLS},
    ),
    "variables": (
        {"messages": [ASK, YES], "chat_template_kwargs": {"terse": True}},
        [[ASK, YES]],
        {"terse": True},
    ),
    "weight": ({"messages": [ASK, NO | {"weight": 0}, ASK, YES]}, [[ASK, NO, ASK, YES]], LAST),
    "completion": ({"prompt": [*EARLIER, ASK], "completion": [YES]}, LONG_PAIR[:1], LAST),
    "alpaca": (
        {"instruction": "Vent ?", "input": "Ce soir", "output": "Oui.", "text": "Vent ? Oui."},
        [conversation("Vent ?\nCe soir", "Oui.")],
        {},
    ),
    "alpaca with history": (
        {"instruction": "Vent ?", "input": "", "output": "Oui.", "system": "Be brief."}
        | {"history": [["Pluie ?", "Peu."]]},
        [[SYSTEM, *EARLIER, ASK, YES]],
        {},
    ),
    "alpaca pair": ({"instruction": "Vent ?", "chosen": "Oui.", "rejected": "Non."}, PAIR, {}),
    "sharegpt pair": (
        {"conversations": [HUMAN], "chosen": GPT, "rejected": GPT | {"value": "Non."}},
        PAIR,
        {},
    ),
    "pair": ({"prompt": [*EARLIER, ASK], "chosen": [YES], "rejected": [NO]}, LONG_PAIR, LAST),
    "pair without a prompt": ({"chosen": LONG_PAIR[0], "rejected": LONG_PAIR[1]}, LONG_PAIR, LAST),
    "pair that repeats its prompt": (
        {"prompt": "Vent ?", "chosen": PAIR[0], "rejected": PAIR[1], "messages": PAIR[0]},
        PAIR,
        {},
    ),
}


def saved(folder, rows):
    (folder / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "a.jsonl"


def parquet(folder, rows):
    pd.DataFrame(rows).to_parquet(folder / "a.parquet")
    return folder / "a.parquet"


FORMS = {
    "dicts": lambda _, rows: rows,
    "jsonl": saved,
    "parquet": parquet,
    "frame of arrays": lambda *given: pd.read_parquet(parquet(*given)),
    "dataset": lambda _, rows: datasets.Dataset.from_list(rows),
    "dask's strings": lambda _, rows: dd.from_pandas(pd.DataFrame(rows), 2),
    "bag": lambda _, rows: dask.bag.from_sequence(rows, npartitions=2),
}


@pytest.fixture(scope="module")
def tok():
    return tw.load("french-bpe")


def assert_reads_as(tok, corpus, conversations, options):
    options = {**CHAT, **options, "add_generation_prompt": False}
    chats = [tok.chat(messages, **options) for messages in conversations]
    with dask.config.set(scheduler="synchronous"):
        stats = tw.stats(tok, corpus, chat=CHAT)
        rows, lengths = dask.compute(tw.encode_chats(tok, corpus, chat=CHAT), stats.lengths)
    assert [ids.tolist() for ids in rows.input_ids] == [chat.ids for chat in chats]
    masks = [(labels != -100).tolist() for labels in rows.labels]
    assert masks == [chat.assistant_mask for chat in chats]
    assert rows.length.tolist() == lengths.iloc[:, 0].tolist()
    pd.testing.assert_index_equal(rows.index, lengths.index)
    assert rows.assistant_tokens.sum() == stats.summary.assistant_tokens.item()


@pytest.mark.parametrize(("row", "conversations", "options"), ROWS.values(), ids=ROWS)
def test_every_layout_in_every_form(tok, tmp_path, row, conversations, options):
    for form in FORMS.values():
        assert_reads_as(tok, form(tmp_path, [row] * 2), conversations * 2, options)


def test_openais_preference_pairs(tok):
    row = {"input": {"messages": [ASK], "tools": TOOLS}}
    row |= {"preferred_output": [YES], "non_preferred_output": [NO]}
    assert_reads_as(tok, [row], PAIR, {"tools": TOOLS})


def test_alpaca_in_a_spreadsheet(tok, tmp_path):
    (tmp_path / "a.csv").write_text("Instruction,Input,Output\nVent ?,,Oui.\nVent ?,Ici,Non.\n")
    assert_reads_as(tok, tmp_path / "a.csv", [PAIR[0], conversation("Vent ?\nIci", "Non.")], {})


def test_pairs_are_two_groups(tok):
    rows = pd.DataFrame([ROWS["pair"][0] | {"rejected": [answer("Non, non, non.")]}], ["a"])
    stats = tw.stats(tok, rows, chat=CHAT, reference="chosen")
    assert stats.lengths.index.tolist() == [("a", "chosen"), ("a", "rejected")]
    assert stats.groups.premium.tolist()[0] == 1 < stats.groups.premium.tolist()[1]


def test_pairs_beside_single_conversations_are_refused(tok, tmp_path):
    saved(tmp_path, [ROWS["pair"][0]])
    (tmp_path / "b.jsonl").write_text(json.dumps({"messages": [ASK, YES]}))
    with pytest.raises(tw.TokwidgetError, match=r"preference pairs, and .*b\.jsonl differs"):
        tw.stats(tok, tmp_path, chat=CHAT)


@pytest.mark.parametrize(
    ("row", "options", "note"),
    [
        (ROWS["alpaca"][0], {}, "not read into the conversations: 'text'."),
        (ROWS["pair"][0], {"column": "chosen"}, "conversations: 'prompt', 'rejected'."),
        ({"messages": [ASK, YES], "documents": [{"text": "a"}], "id": "a"}, {}, ": 'documents'."),
        ({"messages": [SYSTEM, ASK, YES], "system": "Be kind."}, {}, "`system` was not read"),
        ({"messages": [ASK, YES], "chat_template_kwargs": {"ters": 1}}, {}, "does not read ters="),
    ],
)
def test_what_is_not_read_is_named(tok, row, options, note):
    for call in (tw.stats, tw.encode_chats):
        with pytest.warns(UserWarning, match=note):
            call(tok, [row], chat=CHAT, **options)


def test_fields_that_only_later_rows_have(tok):
    last = {"messages": [ASK, YES], "system": "Be brief.", "tools": TOOLS, "context": "Il pleut."}
    with pytest.warns(UserWarning, match="Later rows .* 'context'"):
        rows = tw.encode_chats(tok, [{"messages": [ASK]}] * 1100 + [last], chat=CHAT)
    expected = tok.chat([SYSTEM, ASK, YES], tools=TOOLS, add_generation_prompt=False, **CHAT)
    assert rows.input_ids.iloc[-1].tolist() == expected.ids


def test_nulls_that_parquet_adds_are_noted(tok, tmp_path):
    calls = [{"function": {"name": "f", "arguments": {key: "x"}}} for key in ("port", "pain")]
    rows = [{"messages": [ASK, answer("", tool_calls=[call])]} for call in calls]
    stats, expected = (tw.stats(tok, c, chat=CHAT) for c in (parquet(tmp_path, rows), rows))
    assert any("hold nulls: 2, first in" in note for note in stats.notes)
    assert stats.summary.tokens.item() == expected.summary.tokens.item()
    alike = tw.stats(tok, parquet(tmp_path, rows[:1] * 2), chat=CHAT)
    assert alike.notes == tw.stats(tok, rows[:1] * 2, chat=CHAT).notes


def test_an_empty_instruction_is_an_empty_message(tok):
    row = {"instruction": "", "input": "", "output": "Oui."}
    assert_reads_as(tok, [row], [conversation("", "Oui.")], {})


@pytest.mark.parametrize(
    ("layout", "changes", "problem"),
    [
        ("alpaca", {"instruction": None, "input": None}, "has no prompt"),
        ("completion", {"prompt": None}, "has no prompt"),
        ("pair without a prompt", {"rejected": [*EARLIER, ASK]}, "no answer"),
    ],
)
def test_a_row_that_lacks_a_prompt_or_an_answer_has_a_problem(tok, layout, changes, problem):
    row = ROWS[layout][0]
    *others, last = tw.encode_chats(tok, [row, row | changes], chat=CHAT).problem
    assert problem in last and pd.isna(others).all()
