import json
import sys

import numpy as np
import pytest

import tokwidget as tw
from conversations import (
    SMOL,
    TOOLS,
    answer,
    call_and_result,
    conversation,
    ours,
    reference,
    template,
)
from resources import hub

HI = conversation("Hi")
PARTS = [{"type": "text", "text": "H"}, {"type": "text", "text": "i"}]
NO_THOUGHTS = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content.split('</think>')[-1] }}{{ eos_token }}"
    "{% endfor %}"
)


@pytest.mark.parametrize(
    ("name", "messages", "options", "note"),
    [
        (
            "qwen3",
            [{"role": "customer", "content": "Hi"}],
            {},
            "Message 0, with the role 'customer'",
        ),
        ("qwen3", HI, {"add_generation_promt": False}, "promt=, so it left no trace. Did you"),
        ("qwen3", HI, {"documents": [{"text": "a"}]}, "does not read documents="),
        ("qwen3", HI, {"max_length": 3}, "Add truncation=True"),
        (SMOL, HI, {"enable_thinking": False}, "does not read enable_thinking="),
        (SMOL, HI, {"tools": TOOLS}, "The tool 'weather' in tools="),
        (SMOL, HI + call_and_result({}, "Wet"), {}, "The call of 'weather' in message 1"),
        ("qwen3", conversation(PARTS), {}, "joined"),
        (SMOL, HI, {"tools": [{"name": f"t{n}"} for n in range(40)]}, "“t4” and 35 more in tools="),
        (SMOL, HI + call_and_result({}, "Wet") * 3, {}, "has 2 more such cases"),
        (SMOL, [*HI, answer("West.", reasoning="Vane: West.")], {}, "reasoning of the last answer"),
        (
            "deepseek-v3",
            conversation("Hi", "<think>Hm.</think>Hm."),
            {"chat_template": NO_THOUGHTS},
            "reasoning of",
        ),
        (SMOL, conversation("Hi", " "), {}, "The answer, message 1, is empty"),
        (SMOL, conversation("Hi", "Yes", "And?", ""), {}, "The answer, message 3, is empty"),
        (SMOL, conversation("Hi", "", "And?", "Yes"), {}, "The answer, message 1, is empty"),
        (SMOL, [answer("Yes")], {}, "has no prompt"),
    ],
)
def test_what_left_no_trace(name, messages, options, note):
    chat = ours(name).chat(messages, **options)
    assert [note in found for found in chat.notes] == [True]
    assert note in repr(chat)


def test_what_llama_drops_or_misprints():
    source = template("meta-llama-Llama-3.2-3B-Instruct")
    messages = conversation(PARTS) + call_and_result({}, "Wet", content="Let me see.")
    first, second, third = ours(SMOL).chat(messages, chat_template=source).notes
    assert "parts of message 0 as a list" in first
    assert "text beside the calls of message 1" in second
    assert "“<|im_end|>” ends no turn: the template ends an answer with “<|eot_id|>”" in third


def test_a_part_that_is_dropped():
    chat = ours(SMOL).chat(conversation(PARTS), chat_template="{{ messages[0].content[0].text }}")
    assert "A text part of message 0 left no trace" in chat.notes[0]


def test_an_ordinary_chat_has_no_notes():
    messages = conversation("Hi", "<think>\nHm.\n</think>\n\nYes?", "") + call_and_result({}, "Wet")
    assert ours("qwen3").chat(messages, tools=TOOLS, enable_thinking=True).notes == []


@pytest.mark.parametrize(
    "last", [answer("<think>\nHm.\n</think>\n\nHm."), answer("Hm.", thinking="Hm.")]
)
def test_reasoning_that_is_kept_or_dropped_on_purpose_has_no_note(last):
    assert ours("qwen3").chat([*HI, last, *HI, last]).notes == []
    assert ours("qwen3").chat([*HI, last, *HI]).notes == []


def of_kind(chat, kind):
    return [note.text for note in chat._details.notes if note.kind == kind]


@pytest.mark.parametrize(("stop_ids", "is_found"), [(0, True), ([0, 2], False)])
def test_an_eos_that_ends_no_turn(tmp_path, stop_ids, is_found):
    """Generation also stops at the ids that generation_config.json lists."""
    (tmp_path / "tokenizer.json").write_bytes((hub(SMOL) / "tokenizer.json").read_bytes())
    settings = {"eos_token": "<|endoftext|>", "chat_template": ours(SMOL).chat_template}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": stop_ids}))
    tok = tw.load(tmp_path)
    conflicts = tw.audit(tok).query("finding == 'config_conflict'").detail
    for said in (conflicts, of_kind(tok.chat(conversation("Hi", "Yes")), "eos")):
        assert ("ends an answer with “<|im_end|>”" in " ".join(said)) == is_found


@pytest.mark.parametrize("form", [json.dumps, str, np.array])
def test_tools_as_a_table_holds_them(form):
    tok = ours("qwen3")
    assert tok.chat(HI, tools=form(TOOLS)).text == tok.chat(HI, tools=TOOLS).text
    assert tok.chat(HI, tools="").text == tok.chat(HI, tools=np.nan).text == tok.chat(HI).text


def test_openais_older_function_call():
    call = answer(None, function_call={"name": "weather", "arguments": '{"city": "Pau"}'})
    old = [*HI, call, {"role": "function", "name": "weather", "content": "Wet"}]
    chat, expected = map(ours("qwen3").chat, (old, HI + call_and_result({"city": "Pau"}, "Wet")))
    assert (chat.ids, chat.assistant_mask) == (expected.ids, expected.assistant_mask)


def test_a_call_without_content_gets_an_empty_one_if_the_template_needs_it():
    given, empty = (HI + call_and_result({"city": "Pau"}, "Wet", content=c) for c in (None, ""))
    chat, expected = map(ours("qwen3").chat, (given, empty))
    assert (chat.ids, chat.assistant_mask) == (expected.ids, expected.assistant_mask)
    assert ["made an empty str" in note for note in chat.notes] == [True]
    source = template("Qwen-Qwen2.5-7B-Instruct")
    assert ours("qwen3").chat(given, chat_template=source).notes == []


@pytest.mark.parametrize("name", ["Qwen3-Coder", "GLM-4.6"])
def test_arguments_are_parsed_if_the_template_fails_on_text(name):
    forms = '{"city": "Pau"}', {"city": "Pau"}
    chat, expected = (
        ours("qwen3").chat(HI + call_and_result(form, "Wet"), chat_template=template(name))
        for form in forms
    )
    assert (chat.ids, chat.assistant_mask) == (expected.ids, expected.assistant_mask)
    assert "parsed into a dict" in chat.notes[0]


@pytest.mark.parametrize("name", ["Qwen-Qwen2.5-7B-Instruct", "meta-llama-Llama-3.2-3B-Instruct"])
@pytest.mark.parametrize("arguments", ['{"city": "Sète"}', "{}"])
def test_arguments_that_a_template_writes_as_a_string(name, arguments):
    def is_noted(arguments, **options):
        chat = ours("qwen3").chat(HI + call_and_result(arguments, "Wet"), **options)
        return bool(of_kind(chat, "quoted arguments"))

    assert is_noted(arguments, chat_template=template(name))
    assert not is_noted(json.loads(arguments), chat_template=template(name))
    assert not is_noted(arguments)


def test_parts_are_joined_only_for_a_template_that_fails_on_them():
    tok = ours("qwen3")
    assert tok.chat(conversation(PARTS)).ids == tok.chat(HI).ids
    options = {"chat_template": template("Mistral-Small-3.2-24B-Instruct-2506")}
    expected = reference("qwen3").apply_chat_template(
        conversation(PARTS), tokenize=False, **options
    )
    chat = tok.chat(conversation(PARTS), **options)
    assert (chat.text, chat.notes) == (expected, [])


def test_sharegpt():
    call = '{"name": "weather", "arguments": {"city": "Pau"}}'
    said = {"system": "S", "human": "Hi", "function_call": call, "observation": "Wet", "gpt": "Yes"}
    chat = ours("qwen3").chat([{"from": speaker, "value": text} for speaker, text in said.items()])
    messages = [{"role": "system", "content": "S"}, *HI, *call_and_result({"city": "Pau"}, "Wet")]
    expected = ours("qwen3").chat([*messages, {"role": "assistant", "content": "Yes"}])
    assert (chat.ids, chat.assistant_mask) == (expected.ids, expected.assistant_mask)


def weather(city: str):
    """Says whether it rains.

    Args:
        city: Where to look.
    """


def test_a_function_is_a_tool(monkeypatch):
    expected = reference("qwen3").apply_chat_template(HI, tools=[weather], tokenize=False)
    assert ours("qwen3").chat(HI, tools=[weather], add_generation_prompt=False).text == expected
    with pytest.raises(tw.TokwidgetError, match=r"cannot be described.*docstring"):
        ours("qwen3").chat(HI, tools=[lambda city: city])
    monkeypatch.setitem(sys.modules, "transformers.utils", None)
    with pytest.raises(tw.TokwidgetError, match="takes transformers"):
        ours("qwen3").chat(HI, tools=[weather])
