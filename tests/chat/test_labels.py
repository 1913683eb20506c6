"""Labels are those of TRL or LLaMA-Factory, and a row that would teach something wrong has none."""

import pickle

import dask.dataframe as dd
import datasets
import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from conversations import (
    END,
    SMOL,
    SYSTEM,
    TOOLS,
    answer,
    call_and_result,
    conversation,
    ours,
    reference,
    template,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ASK, FIVE = conversation("2+2?", "five")
PRINTS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}{{ eos_token }}{% endfor %}"


@pytest.fixture(scope="module")
def tok():
    return ours(SMOL)


def learned(tok, corpus, **options):
    """The text of each row's labels."""
    labels = tw.encode_chats(tok, corpus, **options).labels
    return [row if row is None else tok.decode(row[row >= 0].tolist()) for row in labels]


def causes(rows):
    return rows.problem.fillna("").str.partition(":")[0].tolist()


@pytest.mark.parametrize("field", ["label", "kto_tag"])
@pytest.mark.parametrize(
    "row",
    [
        {"prompt": [ASK], "completion": [FIVE]},
        {"prompt": "2+2=", "completion": "five"},
        {"messages": [ASK, FIVE]},
        {"instruction": "2+2?", "output": "five"},
    ],
)
def test_an_answer_that_is_marked_as_bad_is_not_learned(tok, row, field):
    corpus = [row | {field: verdict} for verdict in (False, True, None)]
    assert learned(tok, corpus) == [None, "five", "five"]
    rows = tw.encode_chats(tok, corpus)
    assert causes(rows) == ["It is marked as bad", "", ""]
    assert rows.input_ids[0].tolist() == rows.input_ids[1].tolist()
    for by in (None, field):
        summary = tw.stats(tok, corpus, by=by).summary
        assert summary.assistant_tokens.item() == rows.assistant_tokens.sum()


@pytest.mark.parametrize("verdicts", [(False, True), (0, 1), ("FALSE", "TRUE"), (0.0, np.nan)])
def test_a_verdict_as_files_spell_it(tok, tmp_path, verdicts):
    table = pd.DataFrame({"instruction": "2+2?", "output": "five", "label": verdicts})
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_parquet(tmp_path / "a.parquet")
    for corpus in (table, tmp_path / "a.csv", tmp_path / "a.parquet"):
        assert learned(tok, corpus) == [None, "five"]


def test_a_verdict_that_only_a_late_row_has(tok):
    good = {"messages": [ASK, FIVE]}
    assert learned(tok, [good] * 1100 + [good | {"label": False}])[-2:] == ["five", None]


def test_a_true_verdict_is_on_the_last_answer_as_in_llama_factory(tok):
    row = {"messages": conversation("2+2?", "five", "Sure?", "four")}
    verdicts = [row | {"label": label} for label in (True, "maths")]
    assert learned(tok, verdicts) == ["four", "fivefour"]


def test_only_a_chat_that_awaits_an_answer_gets_a_generation_prompt(tok):
    assert tok.chat([ASK, FIVE]).ids == reference(SMOL).apply_chat_template([ASK, FIVE]).input_ids
    assert tok.chat([ASK, {"from": "gpt", "value": "five"}]).ids == tok.chat([ASK, FIVE]).ids
    assert tok.chat([ASK]).text.endswith("assistant\n")
    assert tok.chat([ASK, FIVE], add_generation_prompt=True).text.endswith("assistant\n")
    assert tok.chat([ASK], continue_final_message=True).text.endswith("2+2?")


@pytest.mark.parametrize("field", ["reasoning_content", "thinking", "content", True])
def test_continue_final_message_may_name_a_field(tok, field):
    source = "{% for m in messages %}{{m.role}}:{{m.reasoning_content}}|{{m.content}};{% endfor %}"
    messages = [ASK, answer("So", reasoning_content="Let me")]
    options = {"chat_template": source, "continue_final_message": field}
    expected = reference(SMOL).apply_chat_template(messages, tokenize=False, **options)
    assert tok.chat(messages, **options).text == expected


@pytest.mark.parametrize("fields", [{}, {"reasoning_content": "Let me"}])
def test_a_field_that_cannot_be_continued(tok, fields):
    with pytest.raises(tw.TokwidgetError, match="reasoning_content"):
        tok.chat([ASK, answer("So", **fields)], continue_final_message="reasoning_content")


def test_messages_win_over_a_text_beside_them(tok):
    corpus = [{"messages": [ASK, FIVE], "text": "ok"}]
    assert tw.stats(tok, corpus).summary.tokens.item() == len(tok.chat([ASK, FIVE]).ids)
    assert learned(tok, corpus) == ["five"]
    lazy = tw.encode_chats(tok, dd.from_pandas(pd.DataFrame(corpus), 1))
    assert lazy.compute(scheduler="sync").assistant_tokens.tolist() == [2]
    assert tw.split(tok, corpus, 9).text.tolist() == ["ok"]


@pytest.mark.parametrize("output", ["output", "response"])
def test_a_context_follows_its_instruction(tok, output):
    rows = tw.encode_chats(tok, [{"instruction": "Sum up", "context": "Tides", output: "Short"}])
    assert rows.input_ids[0].tolist() == tok.chat(conversation("Sum up\nTides", "Short")).ids


@pytest.mark.parametrize("form", ["apart", "repeated", "implicit", "text"])
def test_a_pair_learns_all_that_follows_its_prompt(tok, form):
    prompt = conversation("Hi", "Hello", "2+2?")
    sides = [[answer(said), *conversation("Sure?", "Yes")] for said in ("four", "five")]
    whole = {"chosen": prompt + sides[0], "rejected": prompt + sides[1]}
    row = {
        "apart": {"prompt": prompt, "chosen": sides[0], "rejected": sides[1]},
        "repeated": {"prompt": prompt, **whole},
        "implicit": whole,
        "text": {"prompt": "Hi", **whole},
    }[form]
    rows, start = tw.encode_chats(tok, [row]), len(tok.chat(prompt).ids)
    for side, ids, labels in zip(sides, rows.input_ids, rows.labels, strict=True):
        assert ids.tolist() == tok.chat(prompt + side).ids
        # The line break after the last end-of-turn token is never generated.
        assert labels.tolist() == [-100] * start + ids[start:-1].tolist() + [-100]


@pytest.mark.parametrize(
    ("name", "eos"),
    [(SMOL, END), ("openai-community/gpt2", "<|endoftext|>"), ("mistral-v0.3", "</s>")],
)
@pytest.mark.parametrize("names", [["completion"], ["chosen", "rejected"]])
def test_plain_texts_are_joined_as_in_trl(name, eos, names):
    theirs = reference(name)
    tok = tw.load(theirs)
    texts = [("The sky is", " blue."), (" Été:\n", "oui" + eos), ("So", ""), ("", "Yes")]
    corpus = [{"prompt": prompt} | dict.fromkeys(names, said) for prompt, said in texts]
    # Mistral's file stands alone, with no config to name its eos.
    chat = None if theirs.eos_token else {"eos_token": eos}
    rows = tw.encode_chats(tok, corpus, chat=chat)
    for (prompt, said), row in zip(texts, rows[:: len(names)].itertuples(), strict=True):
        ids = theirs(prompt + said.removesuffix(eos) + eos).input_ids
        start = len(theirs(prompt).input_ids)
        assert row.input_ids.tolist() == ids
        assert row.labels.tolist() == [-100] * start + ids[start:]
    assert causes(rows[:: len(names)]) == ["", "", "An answer is empty", ""]
    assert tw.stats(tok, corpus, chat=chat).lengths.iloc[:, 0].tolist() == rows.length.tolist()


def test_a_token_that_joins_prompt_and_completion_is_learned(tok):
    assert learned(tok, [{"prompt": "The sky is ", "completion": "blue."}]) == [" blue."]


def test_plain_texts_need_an_eos():
    corpus = [{"prompt": "Il", "completion": " pleut"}]
    with pytest.raises(tw.TokwidgetError, match="no eos token"):
        tw.encode_chats(ours("google-bert/bert-base-uncased"), corpus)
    rows = tw.encode_chats(ours("google-bert/bert-base-uncased"), corpus, chat={"eos_token": "."})
    assert rows.problem.isna().all()


@pytest.mark.parametrize("speaker", ["chatgpt", "model", "function_call"])
def test_an_unknown_speaker(tok, speaker):
    turns = [("human", "When?"), (speaker, "Around six."), ("human", "Sure?"), ("gpt", "Yes.")]
    messages = [{"from": who, "value": said} for who, said in turns]
    row = tw.encode_chats(tok, [messages]).iloc[0]
    assert row.labels is None
    assert row.problem.startswith(f"A speaker is unknown: message 1 has the role '{speaker}'")
    with pytest.raises(tw.TokwidgetError, match="Rename it"):
        _ = tok.chat(messages).assistant_mask


def test_a_role_that_the_template_names_is_known_unless_it_is_the_assistant(tok):
    source = PRINTS.replace("m.role", "'assistant' if m.role == 'model' else m.role")
    source += "{{ '<assistant>' if add_generation_prompt }}{{ '' if messages[0].role == 'notes' }}"
    corpus = [[ASK, {"role": role, "content": "Hm"}, ASK, FIVE] for role in ("notes", "model")]
    assert learned(tok, corpus, chat={"chat_template": source}) == ["five", None]


@pytest.mark.parametrize(
    "content", [b"Yo", 4, np.nan, None, {"text": "Yo"}, [{"type": "text", "text": b"Yo"}]]
)
@pytest.mark.parametrize("at", [0, 1])
def test_content_of_a_wrong_type(tok, content, at):
    messages = [ASK, FIVE]
    messages[at] = messages[at] | {"content": content}
    rows = tw.encode_chats(tok, [messages], chat={"chat_template": PRINTS})
    assert (rows.labels[0], causes(rows)) == (None, ["Content has a wrong type"])


@pytest.mark.parametrize(
    ("good", "odd"),
    [
        ({"messages": [ASK, FIVE]}, {"messages": "N/A"}),
        ({"messages": [ASK, FIVE]}, {"messages": [ASK, answer(b"Yo")]}),
        ({"instruction": "2+2?", "output": "five"}, {"input": ["a", "b"]}),
        ({"instruction": "2+2?", "output": "five"}, {"output": 4}),
        ({"prompt": "2+2=", "completion": "five"}, {"prompt": None}),
        ({"prompt": "2+2=", "completion": "five"}, {"completion": b"five"}),
    ],
)
def test_an_odd_row_is_that_rows_problem(tok, good, odd):
    corpus = [good, good | odd, good]
    assert tw.encode_chats(tok, corpus).problem.notna().tolist() == [False, True, False]
    assert learned(tok, corpus) == ["five", None, "five"]


@pytest.mark.parametrize(
    ("source", "row", "cause"),
    [
        (None, {"messages": [ASK, FIVE], "tools": TOOLS}, "A tool is lost"),
        (None, {"messages": [ASK, *call_and_result({}, "Wet"), FIVE]}, "A tool call is lost"),
        (None, {"messages": [FIVE]}, "It has no prompt"),
        (
            PRINTS.replace("messages", "messages if m.role != 'system'"),
            {"messages": [SYSTEM, ASK, FIVE]},
            "A message is lost",
        ),
        (
            "Qwen-Qwen2.5-7B-Instruct",
            {"messages": [ASK, *call_and_result('{"city": "Pau"}', "Wet")]},
            "Arguments are in quotes",
        ),
    ],
)
def test_a_row_that_the_template_spoils_has_no_labels(tok, source, row, cause):
    source = template(source) if source and "{" not in source else source
    rows = tw.encode_chats(tok, [row], chat={"chat_template": source})
    assert (rows.labels[0], causes(rows)) == (None, [cause])


def test_pairs_in_dask_say_which_side_a_row_is(tok):
    pairs = pd.DataFrame({"instruction": ["q", "r"], "chosen": ["a", "b"], "rejected": ["c", "d"]})
    rows = tw.encode_chats(tok, dd.from_pandas(pairs, 2)).compute(scheduler="sync")
    assert rows.column.tolist() == ["chosen", "rejected"] * 2


def test_several_splits_are_refused(tok):
    split = datasets.Dataset.from_list([{"messages": [ASK, FIVE]}])
    with pytest.raises(tw.TokwidgetError, match="several splits: 'train', 'test'"):
        tw.encode_chats(tok, datasets.DatasetDict(train=split, test=split))


def test_a_chat_is_as_it_was_given_however_late_its_mask_is_read(tok):
    messages = conversation("2+2?", "five")
    chat, expected = tok.chat(messages), tok.chat(messages).assistant_mask
    messages[1]["content"] = "four, I think"
    messages.append(ASK)
    assert pickle.loads(pickle.dumps(chat)).assistant_mask == chat.assistant_mask == expected
