"""Compares everything that a config does to some texts with what `tokenizers` does."""

import contextlib
import itertools
import json

import numpy as np
import pytest
import tokenizers

import tokwidget as tw
from pattern_oracles import scan
from tokwidget import spec
from tokwidget.editing.edit import apply_edits
from tokwidget.formats.tokenizer_json.stage_lists import with_stages
from tokwidget.patterns import compile_pattern
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import internals

COLUMNS = ["ids", "tokens", "type_ids", "attention_mask", "special_tokens_mask", "word_ids"]


class NoAnswer(Exception):
    """The reference refused, or panicked."""


@contextlib.contextmanager
def asking_the_reference():
    try:
        yield
    except BaseException as error:
        # Its errors are bare Exceptions, and its class for a panic cannot be imported.
        if type(error).__name__ not in ("Exception", "PanicException"):
            raise
        raise NoAnswer(str(error)) from None


def compare(config, texts, edits=None):
    """Returns how many encodings the reference could be compared with, after `edits` on both."""
    with asking_the_reference():
        reference = tokenizers.Tokenizer.from_str(json.dumps(config))
        if edits:
            reference = edited_reference(reference, edits)
    if has_unstable_added_tokens(reference):
        raise NoAnswer("added tokens normalize alike, or to nothing")
    tok = tw.load(config)
    if edits:
        if edit_mends_a_fault(reference, edits):
            raise NoAnswer("an added token would be whitespace, or decode as bytes")
        tok, config = edited_alike(tok, edits), json.loads(reference.to_str())
    inputs = [(text, None, index % 3 != 2) for index, text in enumerate(texts)]
    inputs += [(texts[0], texts[-1], True), (texts[-1], texts[len(texts) // 2], False)]
    compared = 0
    for text, pair, specials in inputs:
        with contextlib.suppress(NoAnswer):
            compare_encoding(tok, reference, config, text, pair, specials)
            compared += 1
    for words, pair in [(texts[:3], None), (texts[3:5], texts[5:7])]:
        with contextlib.suppress(NoAnswer):
            compare_encoding(tok, for_words(tok, reference), config, words, pair, True)
            compared += 1
    check_bulk_paths(tok, texts)
    return compared


def edited_alike(tok, edits):
    """A random post-processor has ids of its own, which `edit` would refuse."""
    tok = apply_edits(tok, {**edits, "post_processor": ...})
    if "post_processor" not in edits:
        return tok
    return tw.Tokenizer(with_stages(internals(tok).spec, "post_processor", edits["post_processor"]))


def edit_mends_a_fault(reference, edits):
    normalize = reference.normalizer.normalize_str if reference.normalizer else str
    tokens = [t.content for t in reference.get_added_tokens_decoder().values() if t.normalized]
    with asking_the_reference():
        forms = {t: normalize(t) for t in tokens}
    is_blank = any(t != form and form.replace("▁", " ").isspace() for t, form in forms.items())
    added = [token["content"] for token in edits.get("add", [])]
    is_in_bytes = any(not text.isascii() and set(text) <= set(spec.BYTE_TO_CHAR) for text in added)
    return is_blank or (is_in_bytes and "ByteLevel" in reference.to_str())


def edited_reference(reference, edits):
    reference.add_tokens([tokenizers.AddedToken(**token) for token in edits.get("add", [])])
    stages = {role: stage for role, stage in edits.items() if role != "add"}
    # As its users do, through the file: it does not normalize its added tokens anew otherwise.
    return tokenizers.Tokenizer.from_str(json.dumps(json.loads(reference.to_str()) | stages))


def for_words(tok, reference):
    """The reference with the prefix that words get, if they get one. Real tokenizers test which."""
    pipeline = internals(tok).for_words
    if pipeline is internals(tok).pipeline:
        return reference
    space = next(s for s in pipeline.stages if s.role == "pre_tokenizer").component.replacement
    prefix = tokenizers.pre_tokenizers.Metaspace(space, "always", split=False)
    stages = json.loads(reference.to_str())
    own = [json.loads(prefix.__getstate__()), *filter(None, [stages["pre_tokenizer"]])]
    stages["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": own}
    return tokenizers.Tokenizer.from_str(json.dumps(stages))


def compare_encoding(tok, reference, config, text, pair, specials):
    is_split = isinstance(text, list)
    options = {"add_special_tokens": specials, "truncation": True, "padding": True}
    options |= {"is_split_into_words": is_split}
    options |= {"stride": (config.get("truncation") or {}).get("stride", 0)}
    try:
        with asking_the_reference():
            expected = reference.encode(text, pair, is_split, add_special_tokens=specials)
    except NoAnswer:
        with contextlib.suppress(tw.TokwidgetError):
            tok.encode(text, pair, **options)
        raise
    if options["stride"] and options["stride"] >= room(reference, pair is not None, specials):
        with pytest.raises(tw.TokwidgetError, match=r"stride|only the"):
            tok.encode(text, pair, **options)
        raise NoAnswer("it takes a stride that leaves no room, until a text is long")
    found = tok.encode(text, pair, **options)
    call = f"encode({text!r}, {pair!r}, **{options})"
    pipeline = internals(tok).for_words if is_split else internals(tok).pipeline
    texts = text + (pair or []) if is_split else [text, pair or ""]
    stages = {each: [] for each in texts}
    for each, kept in stages.items():
        pipeline.tokenize(each, kept)
    if any(itertools.starmap(rewrites_a_leading_insertion, stages.items())):
        raise NoAnswer("where it does not panic, it leaves a stale copy of the inserted text")
    has_offsets = all(has_true_offsets(config["model"], *each) for each in stages.items())
    trims_inserted = trims_inserted_text(tok, pipeline, stages)
    windows = [[each, *each.overflowing] for each in (found, expected)]
    assert len(windows[0]) == len(windows[1]), f"overflowing: {call} gives {windows}"
    for ours, theirs in zip(*windows, strict=True):
        columns = [c for c in COLUMNS if c != "type_ids" or ours is found or has_plain_types(tok)]
        columns += ["offsets"] * (has_offsets and not trims_inserted)
        columns += ["sequence_ids"] * has_true_sequences(config, theirs)
        compare_window(ours, theirs, columns, call)
        if has_offsets and trims_inserted:
            compare_trimmed_offsets(ours, theirs, call)
    for skip in [False] if skips_ctc_blank(config) else [False, True]:
        ours = tok.decode(found.ids, skip_special_tokens=skip)
        with asking_the_reference():
            theirs = reference.decode(expected.ids, skip_special_tokens=skip)
        assert ours == theirs, f"decode: {found.tokens}, {skip=} gives {ours!r}, not {theirs!r}"


def room(reference, is_pair, specials):
    added = reference.num_special_tokens_to_add(is_pair) if specials else 0
    return reference.truncation["max_length"] - added


def compare_window(found, expected, columns, call):
    for column in columns:
        ours, theirs = getattr(found, column), getattr(expected, column)
        assert ours == theirs, f"{column}: {call} gives {ours}, not {theirs}; {expected.tokens}"
    if {"offsets", "sequence_ids"} <= set(columns):
        for place in itertools.product(range(12), set(found.sequence_ids) - {None}):
            assert found.char_to_token(*place) == expected.char_to_token(*place), f"{place} {call}"


def has_plain_types(tok):
    """In overflowing windows the reference types the texts 0 and 1, whatever the template says."""
    templates = [p for p in internals(tok).spec.post_processors if isinstance(p, spec.Template)]
    items = [item for template in templates for item in template.single + template.pair]
    texts = [item for item in items if isinstance(item, spec.TemplateText)]
    return all(text.type_id == "AB".index(text.sequence) for text in texts)


def has_true_sequences(config, expected):
    """The reference loses track of the texts without a post-processor, or in a second one."""
    processor = config.get("post_processor") or {}
    stages = processor.get("processors", [processor])
    if not processor or (len(stages) > 1 and stages[-1]["type"] == "ByteLevel"):
        return False
    return [sequence is None for sequence in expected.sequence_ids] == expected.special_tokens_mask


def check_bulk_paths(tok, texts):
    encodings = {}
    for text in texts:
        with contextlib.suppress(tw.TokwidgetError):
            encodings[text] = tok.encode(text).ids
    # Twice over, so that the second half comes from the word cache.
    texts = list(encodings) * 2
    ids = [encodings[text] for text in texts]
    ours = [row.tolist() for row in tok.encode_batch(texts)]
    assert ours == ids, f"encode_batch: gives {ours}, not {ids}"
    assert tok.count(texts).tolist() == list(map(len, ids)), "count: differs from encode"
    assert list(map(tok.count, encodings)) == list(map(len, encodings.values())), "count of one"

    tally = internals(tok).pipeline.tokenize_batch(Batch.from_strings(texts))
    rows = np.column_stack([tally.lost_documents, tally.lost_characters, tally.lost_fates])
    traces = [internals(tok).pipeline.trace(text, stages=True) for text in encodings] * 2
    lost = [
        [document, ord(texts[document][at]), int(trace.fates[at])]
        for document, trace in enumerate(traces)
        for at in np.flatnonzero(trace.lost)
    ]
    assert sorted(rows.tolist()) == sorted(lost), f"tally: loses {rows.tolist()}, trace {lost}"

    pipeline = internals(tok).pipeline
    pieces = [len(trace.stages[-1].pre_tokens) for trace in traces]
    assert tally.pre_tokens.tolist() == pieces, f"tally: pieces {tally.pre_tokens}, trace {pieces}"
    starts, ends, first = pipeline.token_spans(Batch.from_strings(texts))
    spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
    offsets = [trace.offsets for trace in traces]
    assert [spans[a:b] for a, b in itertools.pairwise(first)] == offsets, "token_spans: differ"


def has_unstable_added_tokens(reference):
    """Then the reference's ids vary between loads, or it panics."""
    normalize = reference.normalizer.normalize_str if reference.normalizer else str
    tokens = reference.get_added_tokens_decoder().values()
    with asking_the_reference():
        forms = [normalize(token.content) for token in tokens if token.normalized]
    return "" in forms or len(set(forms)) < len(forms)


def skips_ctc_blank(config):
    """Then the reference skips the blank before it collapses repeats, and we do so after."""
    decoder = config.get("decoder") or {}
    blanks = {stage.get("pad_token") for stage in decoder.get("decoders", [decoder])}
    return any(token["special"] and token["content"] in blanks for token in config["added_tokens"])


def rewrites_a_leading_insertion(text, stages):
    """Text inserted at position 0 has an empty span, which the reference's rewriting misses."""
    pieces, inserted = [text], False
    for stage in stages:
        component = stage.component
        if inserted and isinstance(component, spec.ByteLevel | spec.Strip):
            return True
        if isinstance(component, spec.Replace) and component.content:
            pattern = compile_pattern(component.pattern)
            inserted |= any((0, 0) in scan(pattern, piece) for piece in pieces)
        pieces = [piece.text for piece in stage.pre_tokens]
    return False


def trims_inserted_text(tok, pipeline, texts):
    """For a space that a stage inserted, the reference trims a real character off the span."""
    parts = internals(tok)
    if not any(isinstance(step, spec.TrimOffsets) for step in parts.spec.post_processors):
        return False
    return any(
        prefixed and (token[0].isspace() or token[0] == "Ġ")
        for cut in map(pipeline.tokenize, texts)
        for token, prefixed in zip(cut.tokens, cut.prefixed, strict=True)
    )


def compare_trimmed_offsets(found, expected, call):
    """Only a token that starts with a space may differ, by starting earlier."""
    for token, ours, theirs in zip(found.tokens, found.offsets, expected.offsets, strict=True):
        may_differ = (token[:1].isspace() or token[:1] == "Ġ") and ours <= theirs
        assert ours == theirs or may_differ, f"offsets: {call} gives {ours}, not {theirs}"


def has_true_offsets(model, text, stages):
    """False where the reference's offsets point at the wrong characters."""
    pieces = [text]
    for stage in stages:
        if isinstance(stage.component, spec.Precompiled):
            normalize = tokenizers.normalizers.Precompiled(stage.component.charsmap).normalize_str
            if any(piece and not normalize(piece[0]) for piece in pieces):
                return False
        pieces = [piece.text for piece in stage.pre_tokens if piece.added_id is None]
    return model["type"] != "BPE" or not bpe_offsets_slide(model, pieces)


def bpe_offsets_slide(model, words):
    """The reference adds up the lengths of symbols: wrong if one is left out, moved or affixed."""
    prefix = model.get("continuing_subword_prefix") or ""
    suffix = model.get("end_of_word_suffix") or ""
    for word in words:
        after_unknown = False
        for at, char in enumerate(word):
            symbol = prefix * (at > 0) + char + suffix * (at == len(word) - 1)
            in_bytes = model.get("byte_fallback") and all(
                f"<0x{byte:02X}>" in model["vocab"] for byte in symbol.encode()
            )
            if symbol in model["vocab"]:
                after_unknown = False
            elif not in_bytes and model.get("unk_token"):
                after_unknown = True
            elif not in_bytes or after_unknown or symbol != char:
                return True
    return False
