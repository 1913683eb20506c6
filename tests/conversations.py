"""Conversations for the tests of chats, and the oracle that renders them."""

import functools

import tokwidget as tw
from resources import hub, shared

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
END = "<|im_end|>"
SYSTEM = {"role": "system", "content": "Be brief."}
_CITY = {"type": "object", "properties": {"city": {"type": "string", "description": "A city."}}}
_WEATHER = {"name": "weather", "description": "Rain.", "parameters": {**_CITY, "required": []}}
TOOLS = [{"type": "function", "function": _WEATHER}]


def conversation(*contents):
    roles = ["user", "assistant"]
    return [{"role": roles[at % 2], "content": text} for at, text in enumerate(contents)]


def answer(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def call_and_result(arguments, result, content="", id="call00001"):
    call = {"type": "function", "id": id, "function": {"name": "weather", "arguments": arguments}}
    return [
        answer(content, tool_calls=[call]),
        {"role": "tool", "name": "weather", "tool_call_id": id, "content": result},
    ]


def random_conversation(rng, with_tools):
    words = ["Yes", "été", " ", "\n", "assistant", END, "<|im_start|>assistant\n", "नमस्ते", '"', "7"]

    def text():
        return "".join(rng.choices(words, k=rng.randrange(5)))

    messages = [SYSTEM] if rng.random() < 0.3 else []
    for turn in range(rng.randint(1, 3)):
        messages += conversation(text())
        if with_tools and rng.random() < 0.4:
            messages += call_and_result({"city": text()}, text(), id=f"call0000{turn}")
        thoughts = [{}, {}, {"reasoning_content": "Hm" + text()}]
        opening = rng.choice(["", "", "", f"<think>\n{text()}\n</think>\n\n"])
        messages.append(answer(opening + text(), **rng.choice(thoughts)))
    return messages


def template(name):
    return shared(f"chat-templates/{name}.jinja").read_text()


def _folder(name):
    return hub(name) if "/" in name else shared(f"tokenizers/{name}")


@functools.cache
def ours(name):
    return tw.load(_folder(name))


@functools.cache
def reference(name):
    import transformers

    return transformers.AutoTokenizer.from_pretrained(_folder(name))


def masked(tok, chat):
    """The text of each run of ones in the mask."""
    runs, previous = [], 0
    for id, flag in zip(chat.ids, chat.assistant_mask, strict=True):
        if flag:
            runs += [] if previous else [[]]
            runs[-1].append(id)
        previous = flag
    return [tok.decode(run, skip_special_tokens=False) for run in runs]
