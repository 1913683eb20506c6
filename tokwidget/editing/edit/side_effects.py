"""The notes on what an edit did besides what was asked."""

import contextlib
import copy
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tokwidget import spec
from tokwidget.analysis.audit.unreachable import proven_causes, suspect_ids
from tokwidget.editing.edit.tokens import as_mapping, as_roles
from tokwidget.editing.edited_tokenizer import on_more_rows, on_moved_ids
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.samples import example_text
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.differences import HARD_CASES
from tokwidget.wording import MAX_LISTED, counted, listed, literal, quoted

# Of a long list of new tokens, this many are tried in words and in `decode`.
_TRIED = 200
# A proof that a token is unreachable is slow, so of more suspects an even sample is taken.
_PROVEN = 1000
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
        *(_on_unreachable(before, after) if may_hide_tokens else ()),
        *_on_unknown_role(after, edits),
        *_on_decoding(before, after, tried, edits.get("remove", ())),
    ]
    if parts.spec.chat_templates:
        known_faults = _chat_faults(before) if old.chat_templates else []
        side_effects += [fault for fault in _chat_faults(after) if fault not in known_faults]
    findings = (
        *_on_removal(before, after, edits),
        *_on_size(before, after),
        *_on_split_words(split_words),
    )
    result = parts.spec.remarked(spec.Remarks(findings)).noted("side_effect", *side_effects)
    result = result.noted("chat", *_on_stale_template(after, edits))
    noted = copy.copy(parts)
    noted.spec = result
    return Tokenizer(noted)


def _on_removal(before: Tokenizer, after: Tokenizer, edits: Mapping[str, Any]) -> Iterator[Finding]:
    if asked := edits.get("remove"):
        old_ids, new_ids = (internals(tok).vocabulary.id_of for tok in (before, after))
        named = {*asked, *as_mapping(edits.get("rename"), "rename")}
        if built := [token for token in old_ids if token not in new_ids and token not in named]:
            text = f"Removed too, as they were built from removed tokens: {listed(built)}."
            yield spec.note("history", text)
        gone = [old_ids[token] for token in (*asked, *built)]
        yield from on_moved_ids(before, np.setdiff1d(internals(before).vocabulary.ids, gone))


def _on_size(before: Tokenizer, after: Tokenizer) -> Iterator[Finding]:
    for note in on_more_rows(before, internals(after).pipeline.id_limit):
        text = "The new ids follow those of the added tokens. The missing vocab.json may use them."
        yield replace(note, text=text) if internals(before).spec.lacks_vocabulary else note


def _on_hidden(tok: Tokenizer, new: list[spec.AddedToken]) -> Iterator[str]:
    typed = zip(new, _ids(tok, [token.content for token in new]), strict=True)
    if hidden := [token.content for token, ids in typed if token.matched and token.id not in ids]:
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
        if split := [
            word for word, ids in zip(longer, _ids(tok, longer), strict=True) if token.id in ids
        ]:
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


def _on_split_words(words: Mapping[str, list[str]]) -> Iterator[Finding]:
    if words:
        examples = [word for some in words.values() for word in some[: 4 // len(words) or 1]]
        text = f"{listed(words)} will be found inside other words too, and split them: "
        text += f"{listed(examples[:4])}."
        if len(words) > MAX_LISTED:
            yield spec.note("side_effect", f"{text} The flag single_word prevents that.")
        else:
            add = [{"content": token, "single_word": True} for token in words]
            yield spec.note("side_effect", text, f"tw.edit(tok, add={literal(add)})")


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


def _chat_faults(tok: Tokenizer) -> list[str]:
    """What is wrong with a short conversation."""
    try:
        return tok.chat(_CONVERSATION, add_generation_prompt=False).notes
    except TokwidgetError as error:
        cause = str(error).replace(tok.name, "the tokenizer")
        return [f"A chat of a question and an answer fails: {cause}"]


def _on_stale_template(tok: Tokenizer, edits: Mapping[str, Any]) -> Iterator[str]:
    """A template that comes with the edit is taken as it is, and may have a token's old name."""
    if isinstance(template := edits.get("chat_template"), str):
        renamed = as_mapping(edits.get("rename"), "rename")
        if stale := [old for old in renamed if old in template and tok.token_to_id(old) is None]:
            yield f"The chat template still writes {listed(stale)}, now plain text."


def _on_unknown_role(tok: Tokenizer, edits: Mapping[str, Any]) -> Iterator[str]:
    source = internals(tok).spec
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


def _ids(tok: Tokenizer, texts: list[str]) -> list[list[int]]:
    """No ids for a text that cannot be encoded."""
    with contextlib.suppress(TokwidgetError):
        return [ids.tolist() for ids in tok.encode_batch(texts, add_special_tokens=False)]
    return [[]] if len(texts) == 1 else [ids for text in texts for ids in _ids(tok, [text])]


def _decoded(tok: Tokenizer, text: str) -> str | None:
    with contextlib.suppress(TokwidgetError):
        return tok.decode(tok.encode(text, add_special_tokens=False).ids, skip_special_tokens=False)
    return None
