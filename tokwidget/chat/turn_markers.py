"""Learns what a template writes around an assistant's turn, from small made-up conversations.

Under ChatML, the generation prompt adds `<|im_start|>assistant\\n` and every answer follows those
same characters, so they are the header. `<|im_end|>` follows an answer wherever it stands, so it
is the closer. Under Mistral's template a turn has no header, and starts after a lead: the
`[/INST]` that ends the message before it.

>>> from datetime import datetime
>>> import tokwidget as tw
>>> from tokwidget.tokenizer import internals
>>> source = "{% for m in messages %}<{{ m.role }}>{{ m.content }}<e>\\n{% endfor %}"
>>> source += "{{ '<assistant>' if add_generation_prompt }}"
>>> arguments = {"chat_template": source, "add_generation_prompt": False}
>>> template = ChatTemplate(internals(tw.load("numbers-bpe")).spec, arguments, datetime.now())
>>> markers = TurnMarkers(template)
>>> markers.header(None), markers.answer_ending
('<assistant>', '<e>')
"""

import functools
import json
import re
from collections.abc import Hashable, Iterable
from typing import Any

from tokwidget.chat.messages import Message, RefusedChatError
from tokwidget.chat.template_inputs import ChatTemplate

# Text that has the look of a control token.
_MARKER = re.compile(r"<[^<>\s]+>|\[[^\[\]\s\"{]+\]")
# Texts are compared atom by atom, so that `<think>` and `</think>` have no start in common.
_ATOM = re.compile(rf"{_MARKER.pattern}|\w+|.", re.DOTALL)
# Digits survive any filter, and some templates want nine characters in a call's id.
_ASKED, _SAID, _THOUGHT, _NEXT, _TOOL, _CALL_ID, _EARLIER = (f"73190264{n}" for n in range(7))
_USUAL_ROLES = frozenset(
    ["system", "developer", "user", "assistant", "tool", "function", "ipython"]
)
_USER = {"role": "user", "content": _ASKED}
_ANSWER = {"role": "assistant", "content": _SAID}
_SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "description": "A"}}}
_FUNCTION = {"name": "probe", "description": "A", "parameters": {**_SCHEMA, "required": ["a"]}}


class TurnMarkers:
    """Each answer is worked out when it is first needed. None means that it cannot be told."""

    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self.prompts = bool(template.variables["add_generation_prompt"])
        self.header = functools.lru_cache(256)(self._header)
        self.lead = functools.lru_cache(32)(self._lead)
        self.ending = functools.lru_cache(64)(self._ending)
        self.refuses_parts = functools.lru_cache(32)(self._refuses_parts)
        self.knows = functools.lru_cache(32)(self._knows)

    def _knows(self, role: str) -> bool:
        """Whether it is plain that this speaker's words are, or are not, to be learned."""
        if role in _USUAL_ROLES:
            return True
        program = self._template.program
        if role not in program.inspected_strings:
            return False
        # A template may take a role such as `model` for the assistant.
        own = self._render([_USER, {**_ANSWER, "role": role}])
        return program.has_tags or own != self._render([_USER, _ANSWER])

    def _header(self, name: str | None) -> str:
        """What opens each turn and the generation prompt alike; empty if nothing does."""
        prompted, bare = self._after([_USER], _ASKED, True), self._after([_USER], _ASKED)
        if prompted is None or bare is None:
            return ""
        added, gaps = prompted[len(_shared_start([prompted, bare])) :], self._gaps([_USER], _ASKED)
        while added and not (gaps and all(added in gap for gap in gaps)):
            added = added.removesuffix(_ATOM.findall(added)[-1])
        # Some templates always write the prompt, or never.
        added = added if added.strip() else self._past_closer(self.lead("user") or "") or ""
        if not added.strip():
            return ""
        if name is None or not (named := self._gaps([_USER], _ASKED, name=name)):
            return added
        # A speaker's name changes the header alone, so the text on either side of it stays.
        before, _, after = gaps[0].partition(added)
        return named[0].removeprefix(before).removesuffix(after)

    def _lead(self, previous: str) -> str | None:
        """For a turn with no header: what stands between the message before it and its start."""
        gaps = self._gaps(self._context(previous, _NEXT), _NEXT)
        lead = _shared_start(gaps) if gaps else None
        past = self._past_closer(lead) if lead and previous == "assistant" else None
        return lead if past is None else past

    def _past_closer(self, text: str) -> str | None:
        return next((text.partition(c)[2] for c in self._closers if c in text), None)

    def _ending(self, following: str | None, has_calls: bool) -> re.Pattern[str] | None:
        """Its first match after a turn's last content ends where the turn does."""
        last = self._call if has_calls else _ANSWER
        closers = [*self._call_closers, *self._closers] if has_calls else self._closers
        gap = self._gap_before(following, last) if last else None
        if gap is None:
            return _any_of(closers)
        if present := [closer for closer in closers if closer in gap]:
            own = [closer for closer in present if closer in self._call_closers]
            return _any_of(own if has_calls and own else closers)
        if has_calls:
            return None
        # With no end-of-turn token, a turn goes on to whatever opens the next.
        opener = marker[0] if (marker := _MARKER.match(gap.strip())) else gap.strip()
        return re.compile(f"(?={re.escape(opener)})" if opener else r"\Z")

    def _refuses_parts(self, role: str) -> bool:
        """Whether a message of this role is fine with a text, and fails with a list of parts."""
        if self._needs_parts:
            return False
        messages = self._context(role, _NEXT)
        chat = [*messages, _USER] if role == "system" else messages
        text = self._render(chat)
        if text is None or not all(message["content"] in text for message in chat):
            return False
        messages[-1]["content"] = [{"type": "text", "text": _NEXT}]
        return self._render(chat) is None

    @functools.cached_property
    def answer_ending(self) -> str | None:
        """What the mask holds after the words of a chat's last answer."""
        if self._template.program.has_tags:
            tagged = self._run([_USER, _ANSWER], self.prompts)[1]
            return "".join(body for _, body in tagged).partition(_SAID)[2] if tagged else None
        tail, ending = self._gap_before(None, _ANSWER), self.ending(None, False)
        found = ending.search(tail) if ending and tail is not None else None
        return found and found.string[: found.end()]

    @functools.cached_property
    def user_opener(self) -> str:
        """All that stands between an answer and the next question."""
        return (self._gap_before("user", _ANSWER) or "").strip()

    @functools.cached_property
    def _closers(self) -> list[str]:
        """What ends a turn of text: in the middle of a chat, at its end, or both."""
        middle = self._gap_before("user", _ANSWER) or ""
        last = self._after([_USER, _ANSWER], _SAID) or ""
        shared = _shared_start([middle, last])
        if marker := _MARKER.search(shared):
            eos = self._template.variables.get("eos_token")
            rest = shared[marker.end() :]
            if isinstance(eos, str) and eos and rest.lstrip().startswith(eos):
                return [shared[marker.start() : shared.index(eos, marker.end()) + len(eos)]]
            return [marker[0]]
        if shared and not _MARKER.search(last):
            return [shared.strip() or shared]
        closers = _MARKER.findall(last)[:1]
        if marker := _MARKER.search(middle):
            before_user = (self._render([_USER]) or "").partition(_ASKED)[0]
            after_user = self._after([_USER, _ANSWER], _ASKED) or ""
            opens_user = before_user.endswith(middle[marker.start() :])
            if not opens_user or after_user.lstrip().startswith(marker[0]):
                closers.append(marker[0])
        return closers or [shared] * bool(shared)

    @functools.cached_property
    def _call_closers(self) -> list[str]:
        """What ends a turn of tool calls, if no closer of text does."""
        tail = self._call and self._after([_USER, self._call], _SAID)
        if not tail:
            return []
        answered = self._after([_USER, _ANSWER], _SAID) or ""
        epilogue = self._past_closer(answered) or ""
        tail = tail.removesuffix(epilogue)
        if any(closer in tail for closer in self._closers if closer.strip()):
            return []
        tail = tail.rstrip()
        markers = _MARKER.findall(tail)
        if markers and tail.endswith(markers[-1]):
            return markers[-1:]
        # JSON's own punctuation could as well end an argument.
        return [ending] if (ending := tail.lstrip("\"'}]) \n")) else []

    @functools.cached_property
    def _call(self) -> Message | None:
        """A turn with one tool call, in the form that the template takes."""
        for arguments in ({"a": _SAID}, json.dumps({"a": _SAID})):
            function = {"name": _TOOL, "arguments": arguments}
            call = {"type": "function", "id": _CALL_ID, "function": function}
            message = {"role": "assistant", "content": "", "tool_calls": [call]}
            if self._after([_USER, message], _SAID) is not None:
                return message
        return None

    def _context(self, role: str, content: str) -> list[Message]:
        """A short conversation that ends with a message of this role."""
        message = _message(role, content)
        if role == "tool":
            chat = json.dumps([_USER, self._call or _ANSWER, message])
            return json.loads(re.sub(f"{_SAID}|{_TOOL}|{_CALL_ID}", _EARLIER, chat))
        return [message] if role in ("user", "system") else [_USER, message]

    def _gaps(self, context: list[Message], anchor: str, **fields: Any) -> list[str]:
        """From the last message of `context` to the first words of each kind of turn."""
        thinking = dict.fromkeys(("reasoning_content", "thinking"), _THOUGHT)
        later = [{"role": "user", "content": "x"}, {"role": "assistant", "content": "x"}]
        answer = {**_ANSWER, **fields}
        kinds = [[answer], [answer, *later], [{**answer, **thinking}]]
        kinds += [[{**self._call, **fields}]] if self._call else []
        tails = [self._after([*context, *turn], anchor) or "" for turn in kinds]
        words = f"{_SAID}|{_THOUGHT}|{_TOOL}|{_CALL_ID}"
        return [re.split(words, tail)[0] for tail in tails if _SAID in tail]

    def _gap_before(self, following: str | None, turn: Message) -> str | None:
        """From the last words of `turn` to the message that follows it, or to the chat's end."""
        if following is None:
            return self._after([_USER, turn], _SAID, self.prompts)
        tail = self._after([_USER, turn, _message(following, _NEXT)], _SAID)
        return tail and tail.partition(_NEXT)[0]

    def _after(self, messages: list[Message], anchor: str, prompt: bool = False) -> str | None:
        _, found, rest = (self._render(messages, prompt) or "").partition(anchor)
        # A result's id may follow its content, and is not the same in every chat.
        return rest.rpartition(_EARLIER)[2] if found else None

    def _render(self, messages: list[Message], prompt: bool = False) -> str | None:
        return self._run(messages, prompt)[0]

    def _run(
        self, messages: list[Message], prompt: bool
    ) -> tuple[str | None, list[tuple[int, str]]]:
        return _tried(
            self._template, _in_parts(messages) if self._needs_parts else messages, prompt
        )

    @functools.cached_property
    def _needs_parts(self) -> bool:
        """Whether the template writes content only if it is a list of parts."""
        texts = (_tried(self._template, chat, False)[0] for chat in ([_USER], _in_parts([_USER])))
        return [_ASKED in (text or "") for text in texts] == [False, True]


def _tried(
    template: ChatTemplate, messages: list[Message], prompt: bool
) -> tuple[str | None, list[tuple[int, str]]]:
    try:
        return template.given(add_generation_prompt=prompt).run(messages)
    except RefusedChatError:
        return None, []


def _in_parts(messages: list[Message]) -> list[Message]:
    return [{**m, "content": [{"type": "text", "text": m["content"]}]} for m in messages]


def markers_for(template: ChatTemplate) -> TurnMarkers:
    """Kept, so that a loop over `Tokenizer.chat` probes once."""
    tools = template.variables["tools"] and [{"type": "function", "function": _FUNCTION}]
    template = template.given(tools=tools)
    kept = _kept_markers(template.program, template.name, repr(template.variables))
    if not kept:
        kept.append(TurnMarkers(template))
    return kept[0]


@functools.lru_cache(32)
def _kept_markers(*key: Hashable) -> list[TurnMarkers]:
    return []


def _message(role: str, content: str) -> Message:
    call = {"name": _TOOL, "tool_call_id": _CALL_ID} if role == "tool" else {}
    return {"role": role, "content": content, **call}


def _shared_start(texts: Iterable[str]) -> str:
    shared = []
    for atoms in zip(*map(_ATOM.findall, texts), strict=False):
        if len(set(atoms)) > 1:
            break
        shared.append(atoms[0])
    return "".join(shared)


def _any_of(closers: list[str]) -> re.Pattern[str] | None:
    """A closer of mere whitespace does not count inside more whitespace, or inside JSON."""
    choices = [re.escape(closer) + r"(?![\s}\]])" * closer.isspace() for closer in closers]
    return re.compile("|".join(choices)) if choices else None
