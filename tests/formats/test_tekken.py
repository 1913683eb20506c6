"""Tekken files and objects against `mistral-common`, which also carries the real files."""

import functools
import json
import random
import re
from pathlib import Path

import pytest

import tokwidget as tw
from format_checks import awkward_texts, make_folder, natural_texts

mistral_common = pytest.importorskip("mistral_common")
from mistral_common.protocol.instruct.request import ChatCompletionRequest  # noqa: E402
from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy  # noqa: E402
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer  # noqa: E402
from mistral_common.tokens.tokenizers.tekken import Tekkenizer  # noqa: E402

REAL = Path(mistral_common.__file__).parent / "data" / "tekken_240911.json"
pytestmark = pytest.mark.xdist_group("tekken")


@functools.cache
def small_text():
    content = json.loads(REAL.read_bytes())
    content["vocab"] = content["vocab"][:3000]
    content["config"] |= {"default_vocab_size": 2500, "default_num_special_tokens": 60}
    return json.dumps(content)


def small(version="v3"):
    content = json.loads(small_text())
    content["config"]["version"] = version
    if version not in ("v3", "v7"):
        del content["image"]
        names = [entry["token_str"].value for entry in Tekkenizer.DEPRECATED_SPECIAL_TOKENS]
        content["special_tokens"] = [
            {"rank": rank, "token_str": name, "is_control": True}
            for rank, name in enumerate([*names, "[ARGS]", "[CALL_ID]", "[THINK]", "[/THINK]"])
        ]
    return content


def assert_like_mistral(tok, reference, texts):
    assert len(tok) == reference.n_words
    specials = range(reference.num_special_tokens)
    assert list(map(tok.id_to_token, specials)) == list(map(reference.id_to_piece, specials))
    for text, bulk in zip(texts, tok.encode_batch(texts), strict=True):
        ids = reference.encode(text, bos=True, eos=False)
        assert tok.encode(text).ids == bulk.tolist() == ids, text
        assert tok.decode(ids) == reference.decode(ids) == text
        kept = reference.decode([*ids, 3, 25], SpecialTokenPolicy.KEEP)
        assert tok.decode([*ids, 3, 25], skip_special_tokens=False) == kept


def test_a_real_file():
    tok = tw.load(REAL)
    texts = [*awkward_texts(["<s>", "[INST]", "<SPECIAL_99>"]), *natural_texts()]
    assert_like_mistral(tok, Tekkenizer.from_file(REAL), texts)
    encoding = tok.encode("Hi, café")
    assert encoding.offsets == [(0, 0), (0, 2), (2, 3), (3, 8)]
    assert tok.special_tokens == {"unk": "<unk>", "bos": "<s>", "eos": "</s>", "pad": "<pad>"}


@pytest.mark.parametrize("version", ["v3", "v13"])
def test_a_folder_a_parsed_file_and_live_objects(tmp_path, version):
    config = {"tokenizer_class": "LlamaTokenizer", "chat_template": "hi", "model_max_length": 7}
    folder = make_folder(tmp_path, tekken=small(version), tokenizer_config=config)
    wrapped = MistralTokenizer.from_file(folder / "tekken.json")
    reference = wrapped.instruct_tokenizer.tokenizer
    backend = pytest.importorskip("transformers").MistralCommonBackend(folder / "tekken.json")
    for source in (folder, small(version), wrapped, wrapped.instruct_tokenizer, reference, backend):
        assert_like_mistral(tw.load(source), reference, awkward_texts(["[INST]"], 15))
    assert tw.load(backend).encode("a [INST]").ids == backend.encode("a [INST]")
    assert (tw.load(folder).chat_template, tw.load(folder).model_max_length) == ("hi", 7)


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda c: c["vocab"].pop(300), "needs the next rank"),
        (lambda c: c["vocab"][300].update(token_bytes="a!"), "token_bytes in base64"),
        (lambda c: c["vocab"][300].update(token_bytes="YQ=="), "occurs twice"),
        (lambda c: c["config"].update(default_vocab_size=9000), "asks for 8,940 of 3,000"),
        (lambda c: c["config"].update(default_num_special_tokens=10**7), "must be from 20 to"),
        (lambda c: c["config"].update(version="v13"), "special_tokens is missing"),
        (lambda c: c["config"].pop("pattern"), "config.pattern is missing"),
    ],
)
def test_damage_is_named(tmp_path, damage, message):
    content = small()
    damage(content)
    with pytest.raises(tw.TokwidgetError, match=rf"tekken\.json: .*{re.escape(message)}"):
        tw.load(make_folder(tmp_path, tekken=content))


def random_chat(rng, version):
    def text():
        said = rng.choice(["Hi", " é ", "a\n", '{"b":[1,  "ü"]}', "42", "two  "])
        return rng.choice([said, said, [{"type": "text", "text": said}] * 2])

    def say(role):
        return [{"role": role, "content": text()} for _ in range(rng.choice([1, 1, 2]))]

    messages = say("system") * rng.randint(0, 1) + say("user")
    for turn in range(rng.randint(0, 2)):
        ids = [f"call{turn}000{k}" for k in range(rng.randint(0, 2))]
        function = {"name": "f", "arguments": rng.choice([{"é": 1}, '{"a":2}', ""])}
        calls = [{"id": id, "function": function} for id in ids]
        if calls:
            content = "" if version == "v3" else rng.choice(["", "Wait "])
            messages.append({"role": "assistant", "content": content, "tool_calls": calls})
            messages += [{"role": "tool", "content": text(), "tool_call_id": id} for id in ids]
        messages += say("assistant") + say("user")
    tool = {"function": {"parameters": {"type": "object"}, "name": "f"}, "type": "function"}
    return messages, rng.choice([None, [tool], [tool, tool]])


@pytest.mark.parametrize("version", ["v3", "v7", "v11", "v13"])
def test_chats(tmp_path, version):
    path = make_folder(tmp_path, tekken=small(version)) / "tekken.json"
    tok, reference, rng = tw.load(path), MistralTokenizer.from_file(path), random.Random(2)
    for _ in range(30):
        messages, tools = random_chat(rng, version)
        request = ChatCompletionRequest(messages=messages, tools=tools)
        expected = reference.encode_chat_completion(request).tokens
        assert tok.chat(messages, tools=tools).ids == expected, messages

    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]
    chat = tok.chat(messages)
    learned = [id for id, masked in zip(chat.ids, chat.assistant_mask, strict=True) if masked]
    assert tok.decode(learned, skip_special_tokens=False) == "Yes</s>"
    assert chat.notes == []
    assert "[INST]" in tok.chat([{"role": "user", "content": "[INST]"}]).notes[0]
