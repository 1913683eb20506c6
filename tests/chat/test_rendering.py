import dataclasses
import functools
import json

import pytest

import tokwidget as tw
from conversations import SMOL, conversation, ours, reference
from resources import shared
from tiny_configs import bpe, config

TOOLS = [{"type": "function", "function": {"name": "météo", "description": "<b>'s & co"}}]


def tool_use(arguments):
    call = {"type": "function", "function": {"name": "météo", "arguments": arguments}}
    return [
        *conversation("Rain?"),
        {"role": "assistant", "content": "", "tool_calls": [call], "reasoning": "Look it up."},
        {"role": "tool", "content": "12 mm", "name": None},
    ]


def ours_and_reference(name):
    return ours(name), reference(name)


def contents(chat):
    frame = chat.to_frame()
    assert "".join(frame.text) == chat.text
    assert frame.tokens.sum() == len(chat.ids)
    return frame[frame.part == "content"][["message", "text"]].to_numpy().tolist()


def render(template, messages, **variables):
    return tw.load("french-bpe").chat(messages, chat_template=template, **variables)


@pytest.mark.parametrize("name", [SMOL, "qwen3", "deepseek-v3"])
@pytest.mark.parametrize(
    ("messages", "options"),
    [
        (conversation("Hi"), {}),
        (conversation("Hi"), {"enable_thinking": False}),
        (conversation(" नमस्ते\n", "<think>\nhm\n</think>\n\nYes"), {"add_generation_prompt": False}),
        ([{"role": "system", "content": "Be brief."}, *conversation("a", "b", "")], {}),
        (tool_use('{"city": "Pau"}'), {"tools": TOOLS}),
        (
            conversation("Hi", "Well, "),
            {"add_generation_prompt": False, "continue_final_message": True},
        ),
    ],
)
def test_the_same_as_transformers(name, messages, options):
    tok, reference = ours_and_reference(name)
    options = {"add_generation_prompt": True, **options}
    chat = tok.chat(messages, **options)
    assert chat.text == reference.apply_chat_template(messages, tokenize=False, **options)
    assert chat.ids == tok.encode(chat.text, add_special_tokens=False).ids
    assert all(text in messages[at]["content"] + str(messages[at]) for at, text in contents(chat))


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages %}\n {% generation %}{{ m.role }}{% endgeneration %}\n{% endfor %}",
        "{% for m in messages %}{{ m.role }}{% break %}{% endfor %}",
        "{{ messages | tojson(indent=1) }}{{ tools | tojson(ensure_ascii=true) }}",
        "{{ strftime_now('%Y') }}{{ bos_token }}{{ documents[0].title }}{{ tone }}{{ absent }}",
        "{% set n = namespace(x=2 ** 3) %}{% for m in messages if m.role == 'user' %}"
        "{% set n.x = n.x * 2 %}{{ loop.last }}{% endfor %}{{ '-' * n.x }}",
    ],
)
def test_the_template_language_of_transformers(template):
    tok, reference = ours_and_reference(SMOL)
    messages = conversation("<é>", "b")
    options = {"chat_template": template, "tools": TOOLS, "documents": [{"title": "T"}], "tone": 1}
    expected = reference.apply_chat_template(messages, tokenize=False, **options)
    assert tok.chat(messages, **options).text == expected


def test_the_price_of_hi():
    tok, reference = ours_and_reference(SMOL)
    chat = tok.chat(conversation("Hi"))
    expected = reference.apply_chat_template(conversation("Hi"), add_generation_prompt=True)
    assert chat.ids == expected["input_ids"]
    assert len(chat.ids) == 31
    assert chat.to_frame().groupby("part").tokens.sum().to_dict() == {"content": 1, "overhead": 30}


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "None or absent"), ([{"type": "text", "text": "a"}], "not a str")]
)
def test_a_failure_points_at_content_that_is_not_text(content, cause):
    with pytest.raises(tw.TokwidgetError, match=f"message 1 is {cause}"):
        render("{{ '>' + messages[1].content }}", conversation("Hi", content))


def test_no_second_bos():
    tok = tw.load(shared("tokenizers/mistral-v0.1-legacy"))
    chat = tok.chat(conversation("Hi"), chat_template="{{ bos_token }}{{ messages[0].content }}")
    assert chat.ids.count(1) == 1
    assert tok.encode(chat.text).ids.count(1) == 2


@pytest.mark.parametrize(
    ("body", "texts", "expected"),
    [
        ("user {{ m.content }} user", ["user"], [(5, 9, 0)]),
        ("[{{ m.content }}]", [" a\n", ""], [(1, 4, 0)]),
        ("[{{ m.content | trim }}\n]", [" a b\n"], [(1, 4, 0)]),
        ("{{ m.content }}={{ m.content | upper }};", ["ab"], [(0, 2, 0), (3, 5, 0)]),
        ("a{% if loop.last %}{{ m.content }}{% endif %}", ["a", "a"], [(2, 3, 1)]),
        ("[{{ m.content | tojson }}]", ['a"b'], [(2, 6, 0)]),
        ("[{{ m.content | tojson(ensure_ascii=true) }}]", ["aéb"], [(2, 10, 0)]),
        ("[{{ m.content.split('</t>')[-1] }}]", ["b</t>b"], [(1, 2, 0)]),
        ("{{ m.content.startswith('<t>') }} {{ m.content }}", ["<t> a"], [(5, 10, 0)]),
        ("{{ m.content | length }}:{{ m.content[:3] }}.", ["ab cd"], [(2, 5, 0)]),
        ("[{{ m.content }}]", ["\U000f0000\U000f0001"], [(1, 3, 0)]),
        ("[{{ m.content[0].text }}]", [[{"type": "text", "text": "text"}]], [(1, 5, 0)]),
    ],
)
def test_content_is_told_from_overhead(body, texts, expected):
    chat = render("{% for m in messages %}" + body + "{% endfor %}", conversation(*texts))
    rows = chat.to_frame().query("part == 'content'")
    assert list(zip(rows.start, rows.end, rows.message, strict=True)) == expected


def test_reasoning_that_the_template_drops_costs_nothing():
    tok, _ = ours_and_reference("qwen3")
    chat = tok.chat(conversation("assistant", "<think>\nassistant\n</think>\n\nNo.", "<|im_end|>"))
    assert contents(chat) == [[0, "assistant"], [1, "No."], [2, "<|im_end|>"]]


def test_tool_calls_are_content():
    tok, _ = ours_and_reference("qwen3")
    found = [text for _, text in contents(tok.chat(tool_use({"city": "Pau"})))]
    assert found == ["Rain?", "Look it up.", "météo", "Pau", "12 mm"]


def test_named_templates(tmp_path):
    named = [{"name": name, "template": name} for name in ("default", "tool_use", "rag")]
    (tmp_path / "tokenizer.json").write_text(json.dumps(config(bpe("a"))))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"chat_template": named}))
    chat = functools.partial(tw.load(tmp_path).chat, conversation("a"))
    assert chat().text == "default"
    assert chat(tools=TOOLS).text == "tool_use"
    assert chat(tools=TOOLS, chat_template="rag").text == "rag"
    with pytest.raises(tw.TokwidgetError, match=r"no chat template named 'rga'.*'rag'"):
        chat(chat_template="rga")


def test_messages_may_be_objects():
    message = dataclasses.make_dataclass("Message", ["role", "content"])("user", "a")
    assert render("{{ messages[0]['content'] }}", [message]).text == "a"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (None, "french-bpe has no chat template"),
        ("\n{% if %}", "line 2"),
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("{{ messages[0].content + 1 }}", "failed on these messages"),
        ("{{ messages.__class__.__name__ }}", "unsafe"),
        ("{{ messages.clear() }}", "unsafe"),
        ("{{ 'a' * 60000000 }}", "more than 50,000,000 characters"),
        ("{{ 9 ** 999999 }}", "bits"),
    ],
)
def test_a_missing_or_failing_template(template, cause):
    with pytest.raises(tw.TokwidgetError, match=cause):
        render(template, conversation("a"))


@pytest.mark.parametrize(
    ("messages", "variables", "error", "cause"),
    [
        ("Hi", {}, TypeError, "must be a list"),
        (["Hi"], {}, TypeError, "message 0"),
        ([], {}, tw.TokwidgetError, "no messages"),
        ([{"content": "a"}], {}, tw.TokwidgetError, "role"),
        (conversation("a"), {"tools": [print]}, TypeError, "JSON schema"),
        (
            conversation("a"),
            {"continue_final_message": True, "add_generation_prompt": True},
            tw.TokwidgetError,
            "=False",
        ),
    ],
)
def test_wrong_arguments(messages, variables, error, cause):
    with pytest.raises(error, match=cause):
        render("{{ 1 }}", messages, **variables)
