"""The notes on what an edit did besides what was asked."""

import contextlib
import copy
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tokwidget import spec
from tokwidget.analysis.audit.unreachable import proven_causes, suspect_ids
from tokwidget.editing.edit.tokens import as_mapping, as_roles
from tokwidget.errors import TokwidgetError
from tokwidget.samples import example_text
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.differences import HARD_CASES
from tokwidget.vocabulary.tables import template_tokens
from tokwidget.wording import counted, listed, quoted

# Of a long list of new tokens, this many are tried in words and in `decode`.
_TRIED = 200
# A proof that a token is unreachable is slow, so of more suspects an even sample is taken.
_PROVEN = 5000
_CONVERSATION = ({"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"})


def with_side_effects(before: Tokenizer, after: Tokenizer, edits: Mapping[str, Any]) -> Tokenizer:
    parts, old = internals(after), internals(before).spec
    known = {(t.content, t.normalized, t.single_word) for t in old.added_tokens}
    new = [
        t for t in parts.spec.added_tokens if (t.content, t.normalized, t.single_word) not in known
    ]
    tried = new[:_TRIED]
    split_words = _words_with(after, tried)
    may_hide_tokens = (
        (old.normalizers, old.pre_tokenizers) != (parts.spec.normalizers, parts.spec.pre_tokenizers)
        or split_words
        or len(new) > _TRIED
    )
    side_effects = [
        *_on_hidden(after, new),
        *_on_split_words(split_words),
        *(_on_unreachable(before, after) if may_hide_tokens else ()),
        *_on_stale_ids(after, edits),
        *_on_decoding(before, after, tried, edits.get("remove", ())),
    ]
    result = parts.spec.noted("history", *_on_removal(before, after, edits))
    result = result.noted("size", *_on_size(before, after)).noted("side_effect", *side_effects)
    if parts.spec.chat_templates:
        text, faults = _chat(after)
        stale = list(_on_stale_template(before, after, edits, text))
        known_faults = _chat(before)[1] if old.chat_templates else []
        faults = [fault for fault in faults if not stale and fault not in known_faults]
        result = result.noted("chat", *stale).noted("side_effect", *faults)
    noted = copy.copy(parts)
    noted.spec = result
    return Tokenizer(noted)


def _on_removal(before: Tokenizer, after: Tokenizer, edits: Mapping[str, Any]) -> Iterator[str]:
    old, new = internals(before), internals(after)
    if asked := edits.get("remove"):
        old_ids, new_ids = old.vocabulary.id_of, new.vocabulary.id_of
        named = {*asked, *as_mapping(edits.get("rename"), "rename")}
        if built := [token for token in old_ids if token not in new_ids and token not in named]:
            yield f"Removed too, as they were built from removed tokens: {listed(built)}."
        if moved := [t for t, i in new_ids.items() if old_ids.get(t, i) != i]:
            first = min(moved, key=old_ids.__getitem__)
            yield (
                f"{counted(len(moved), 'id')} moved, from {quoted(first)} on: {old_ids[first]} is "
                f"now {new_ids[first]}. `id_map` gives the old id for each new one."
            )


def _on_size(before: Tokenizer, after: Tokenizer) -> Iterator[str]:
    old, new = internals(before), internals(after)
    if new.pipeline.id_limit > old.pipeline.id_limit and old.spec.lacks_vocabulary:
        yield "The new ids follow those of the added tokens. The missing vocab.json may use them."
    elif new.pipeline.id_limit > old.pipeline.id_limit:
        yield f"The model's embeddings need at least {new.pipeline.id_limit:,} rows now."


def _on_hidden(tok: Tokenizer, new: list[spec.AddedToken]) -> Iterator[str]:
    if hidden := [t.content for t in new if t.matched and t.id not in _ids(tok, t.content)]:
        yield (
            f"Typing {listed(hidden)} does not give that token: the normalizer changes the text, "
            "or another added token is found first."
        )


def _words_with(tok: Tokenizer, added: list[spec.AddedToken]) -> dict[str, list[str]]:
    """By added token: the vocabulary's words in which it is now found, which splits them."""
    lettered = [token for token in added if all(map(_is_in_word, token.content))]
    if not lettered:
        return {}
    words = b"\n".join(internals(tok).vocabulary.all_bytes).decode(errors="replace")
    found = {}
    for token in lettered:
        forms = dict.fromkeys([token.content, token.content.lower()])
        matches = (match for form in forms for match in re.finditer(re.escape(form), words))
        candidates = dict.fromkeys(_word_around(words, match.span()) for match in matches)
        longer = [word for word in candidates if len(word) > len(token.content)][:_TRIED]
        if split := [word for word in longer if token.id in _ids(tok, word)]:
            found[token.content] = split
    return found


def _is_in_word(character: str) -> bool:
    """Marks too: the vowels of Tamil and Hindi are marks."""
    return unicodedata.category(character)[0] in "LMN"


def _word_around(text: str, span: tuple[int, int]) -> str:
    start, end = span
    while start and _is_in_word(text[start - 1]):
        start -= 1
    while end < len(text) and _is_in_word(text[end]):
        end += 1
    return text[start:end]


def _on_split_words(words: Mapping[str, list[str]]) -> Iterator[str]:
    if words:
        examples = [word for some in words.values() for word in some[: 4 // len(words) or 1]]
        yield (
            f"{listed(words)} will be found inside other words too, and split them: "
            f"{listed(examples[:4])}. Add a token with single_word=True to prevent that."
        )


def _on_unreachable(before: Tokenizer, after: Tokenizer) -> Iterator[str]:
    suspects = suspect_ids(after)
    stride = len(suspects) // _PROVEN + 1
    causes = proven_causes(after, suspects[::stride])
    old_ids = {i: before.token_to_id(after.id_to_token(i) or "") for i in causes}
    known = proven_causes(before, [i for i in old_ids.values() if i is not None])
    if ids := [i for i in causes if old_ids[i] is not None and old_ids[i] not in known]:
        texts = [internals(after).vocabulary.text(i) for i in ids[:3]]
        count = counted(len(ids), "token")
        if stride > 1:
            count = f"About {float(f'{len(ids) * stride:.2g}'):,.0f} tokens"
        yield (
            f"{count} can no longer be reached, such as {listed(texts)}. "
            f"For the first, {causes[ids[0]]}. `audit` lists them."
        )


def _chat(tok: Tokenizer) -> tuple[str, list[str]]:
    """The text of a short conversation, and what is wrong with it."""
    try:
        chat = tok.chat(_CONVERSATION, add_generation_prompt=False)
    except TokwidgetError as error:
        cause = str(error).replace(tok.name, "the tokenizer")
        return "", [f"A chat of a question and an answer fails: {cause}"]
    return chat.text, chat.notes


def _on_stale_template(
    before: Tokenizer, after: Tokenizer, edits: Mapping[str, Any], chat_text: str
) -> Iterator[str]:
    """A template may join a token from parts, as in `'<|' + role + '|>'`. A chat shows those."""
    templates = "".join(internals(after).spec.chat_templates.values())
    names = [token.content for token in internals(before).spec.added_tokens]
    gone = [name for name in names if after.token_to_id(name) is None]
    if stale := [name for name in gone if name in templates or name in chat_text]:
        yield f"The chat template still writes {listed(stale)}, now plain text. Edit it too."
    renamed = as_mapping(edits.get("rename"), "rename")
    reused = [old for old, new in renamed.items() if old != new and old not in gone]
    if edits.get("chat_template", ...) is ... and (stale := [n for n in reused if n in templates]):
        yield f"The chat template still writes {listed(stale)}, now with another id. Edit it too."


def _on_stale_ids(tok: Tokenizer, edits: Mapping[str, Any]) -> Iterator[str]:
    """Parts that give a token another id than the vocabulary now does."""
    source = internals(tok).spec
    if edits.get("post_processor", ...) is not ...:
        for used, token in dict.fromkeys((item.id, item.token) for item in template_tokens(source)):
            if (actual := tok.token_to_id(token)) != used:
                fact = "is not in the vocabulary" if actual is None else f"has id {actual}"
                yield f"The post-processor inserts id {used} for {quoted(token)}, which {fact}."
    role, unknown = source.special_tokens.get("unk"), internals(tok).vocabulary.unknown_token
    if "unk" in as_roles(edits.get("special_tokens")) and role not in (None, unknown):
        uses = "has no unknown token" if unknown is None else f"still gives {quoted(unknown)}"
        yield f"As in transformers, the role does not change the model, which {uses}."


def _on_decoding(
    before: Tokenizer, after: Tokenizer, new: list[spec.AddedToken], removed: Sequence[str]
) -> Iterator[str]:
    sample, vocabulary = example_text(internals(before).spec), internals(before).vocabulary
    word = sample.split()[0]
    ids = (vocabulary.id_of[token] for token in removed[:_TRIED])
    texts = [
        *(vocabulary.text(i) for i in ids if i not in vocabulary.added),
        *(f"{word} {token.content} {word}" for token in new if not token.special),
        *sample.split(),
        *filter(str.strip, HARD_CASES),
        sample,
    ]
    for text in texts:
        if _decoded(before, text) == text and (now := _decoded(after, text)) != text:
            result = "cannot be encoded" if now is None else f"comes back as {quoted(now)}"
            yield f"`decode` no longer gives every text back that it did: {quoted(text)} {result}."
            return


def _ids(tok: Tokenizer, text: str) -> list[int]:
    with contextlib.suppress(TokwidgetError):
        return tok.encode(text, add_special_tokens=False).ids
    return []


def _decoded(tok: Tokenizer, text: str) -> str | None:
    with contextlib.suppress(TokwidgetError):
        return tok.decode(tok.encode(text, add_special_tokens=False).ids, skip_special_tokens=False)
    return None
