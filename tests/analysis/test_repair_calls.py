"""The call that a finding gives is run, and the finding must then be gone."""

import contextlib
import itertools
import random
import re

import pytest

import tokwidget as tw
from offered_code import explained
from pipeline_comparison import NoAnswer, asking_the_reference
from random_pipelines import random_case
from resources import hub
from tiny_configs import WHITESPACE, added, bpe, config, wordlevel, wordpiece
from tokwidget.analysis.explain import word_findings
from tokwidget.analysis.repairs import find_repair
from tokwidget.spec import BYTE_TO_CHAR
from tokwidget.tokenizer import internals

BERT = "google-bert/bert-base-uncased"
CALL = re.compile(r" Repair: `([^`]*)`$")
BYTES = {"type": "ByteLevel", "add_prefix_space": False}
EDGE_BYTES = (0x04, 0x20, 0xBF, 0xC2, 0xE0, 0xED, 0xF0, 0xF4)
CONFLICT = "config_conflict"
FUSE = {"type": "Fuse"}
DASH = {"type": "Split", "pattern": {"String": "-"}, "behavior": "Removed", "invert": False}
B_TO_C = {"type": "Replace", "pattern": {"String": "b"}, "content": "c"}


def load(source):
    return tw.load(hub(source) if isinstance(source, str) and "/" in source else source)


def run(finding, **names):
    return eval(CALL.search(finding)[1], {"tw": tw, **names})


def check_explained(source, text, kind):
    tok = load(source)
    first, *_ = found = explained(tok, text, kind)
    assert [each for each in found if each.repair] == [first]
    repaired = run(str(first), tok=tok, text=text)
    assert explained(repaired, text, kind) == [], first
    assert lost(repaired, text) <= lost(tok, text)
    return repaired


def lost(tok, text):
    return internals(tok).pipeline.trace(text).lost.sum()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "source, text, kind",
    [
        ("arabic-ctc", "b aa b", "swallowed_spaces"),
        ("protein-wordpiece", "M\x01 K", "dropped"),
        (BERT, "Hello", "changed"),
        ("protein-wordpiece", "MKVLA GGAK", "unknown"),
        ("gujarati-tts", "Kકે", "dropped"),
        ("arabic-ctc", "kb", "without_ids"),
        ("french-bpe", "les Z`“", "unknown"),
        ("numbers-bpe", "Two " + "one " * 30, "unknown"),
        ("numbers-bpe", " ".join(f"Q{number}" for number in range(700)), "unknown"),
        ("numbers-bpe", "ninetyten two", "not_decoded"),
        ("google-t5/t5-small", "a\u200cb", "dropped"),
        ("openai-community/gpt2", "வணக்கம் नमस्ते", "split_at_marks"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "a\x04b", "dropped"),
        ("openai-community/gpt2", "cafe\u0301", "not_composed"),
        (config(bpe("Ab"), normalizer={"type": "Lowercase"}), "Ab", "made_unknown"),
        (config(bpe("ab"), pre_tokenizer=DASH), "a-b", "dropped"),
        (config(bpe("abc"), added_tokens=[added(3, "bc")]), "abc", "cut_words"),
        (config(bpe("ab")), "ab", "not_decoded"),
        (config(wordpiece(["[UNK]", "a", "##b"]), pre_tokenizer=WHITESPACE), "ab a", "not_decoded"),
        (config(wordpiece(["[UNK]", "a", "##a"], max_input_chars_per_word=3)), "aaaa", "unknown"),
        (config(wordlevel(["[UNK]", "cat"]), pre_tokenizer=WHITESPACE), "cat dog", "unknown"),
        (
            config(bpe("ab"), decoder={"type": "Sequence", "decoders": [B_TO_C, FUSE]}),
            "ab",
            "not_decoded",
        ),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_the_call_of_explain_removes_its_finding(source, text, kind):
    check_explained(source, text, kind)


def test_only_the_option_at_fault_is_turned_off():
    repaired = check_explained(BERT, "Café", "dropped")
    assert repaired.decode(repaired.encode("Café").ids) == "café"


def test_what_a_tokenizer_is_meant_to_do_gets_no_call():
    findings = [
        *tw.explain(hub("facebook/wav2vec2-base-960h"), "COFFEE").findings,
        *tw.explain(hub("openai-community/gpt2"), "न<|endoftext|>").findings,
    ]
    assert len(findings) == 3 and not any(map(CALL.search, findings))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("source", [*tw.SAMPLES, BERT])
def test_one_call_ends_all_the_loss_of_a_corpus(source):
    tok, corpus = load(source), ["Zoë paid ½\x01 {of} it", "नमस्ते\u200c 你好 MKV"]
    call = find_repair(tok, " ".join(corpus)).call()
    repaired = eval(call, {"tw": tw, "tok": tok, "corpus": corpus})
    assert tw.stats(repaired, corpus).summary.lost_rate.item() == 0, call
    assert find_repair(repaired, " ".join(corpus)) is None


def test_the_calls_for_random_pipelines_end_the_loss():
    repaired = 0
    for seed in range(40):
        with contextlib.suppress(NoAnswer):
            with asking_the_reference():
                stored, corpus = random_case(random.Random(seed))
            tok, corpus = tw.load(stored), corpus[:1]
            if repair := find_repair(tok, corpus[0]):
                result = eval(repair.call(), {"tw": tw, "tok": tok, "corpus": corpus})
                lost = internals(result).pipeline.trace(corpus[0]).lost
                assert set(itertools.compress(corpus[0], lost)) <= set("[UNK]"), seed
                repaired += 1
    assert repaired > 10


def test_the_repair_for_a_word_extends_by_the_whole_text():
    tok, text = load(BERT), "Le café est très bon à Zürich"
    (finding,) = word_findings(tok, "café", text)
    assert "other text needs a corpus" in finding.text
    assert (lost(tok, text), lost(run(str(finding), tok=tok), text)) == (4, 0)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_repair_raises_the_loss_of_the_text_in_view():
    texts = ["Zoë paid ½ of cafe\u0301s", "b aa b kb નમસ્તે MKV", "ninetyten Two\x01 " + "É" * 90]
    cases = [(tw.load(name), text) for name in tw.SAMPLES for text in texts]
    for seed in range(30):
        with contextlib.suppress(NoAnswer), asking_the_reference():
            stored, corpus = random_case(random.Random(seed))
            cases.append((tw.load(stored), " ".join(corpus[:2])[:200]))
    checked = 0
    for tok, text in cases:
        try:
            before, found = lost(tok, text), explained(tok, text)
        except tw.TokwidgetError:
            continue
        found += [each for word in text.split()[:4] for each in word_findings(tok, word, text)]
        for call in {each.repair for each in found} - {None}:
            repaired = eval(call, {"tw": tw, "tok": tok, "text": text})
            assert lost(repaired, text) <= before, (tok.to_dict(), text, call)
            checked += 1
    assert checked > 80


def test_a_typed_unknown_token_has_no_repair():
    assert find_repair(tw.load("numbers-bpe"), "one [UNK]") is None


def template(token, id):
    items = [{"SpecialToken": {"id": token, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    tokens = {token: {"id": token, "ids": [id], "tokens": [token]}}
    return {"type": "TemplateProcessing", "single": items, "special_tokens": tokens}


def check_audited(tok, token, words, kind=CONFLICT):
    def details(tok):
        frame = tw.audit(tok)
        return frame.detail[(frame.token == token) & (frame.finding == kind)].tolist()

    (detail,) = details(tok)
    assert words in detail
    repaired = run(detail, tok=tok)
    assert details(repaired) == [], detail
    return repaired


@pytest.mark.parametrize(
    "source, token, words, kind",
    [
        (
            config(bpe("ab"), post_processor=template("b", 9000)),
            "b",
            "id 9000, which no token",
            CONFLICT,
        ),
        (config(bpe("ab"), post_processor=template("b", 0)), "b", "belongs to “a”", CONFLICT),
        (config(bpe("ab"), post_processor=template("<s>", 9000)), "<s>", "id 9000", CONFLICT),
        (config(wordlevel(["a"])), "[UNK]", "not in its vocabulary", "missing_unknown"),
        (
            config(bpe("Ab"), normalizer={"type": "Lowercase"}),
            "A",
            "normalizer removes",
            "unreachable",
        ),
        (
            config(wordpiece(["[UNK]", "[x]"]), pre_tokenizer=WHITESPACE),
            "[x]",
            "always splits",
            "unreachable",
        ),
        (
            config(wordpiece(["[UNK]", "##a!"]), pre_tokenizer=WHITESPACE),
            "##a!",
            "always splits",
            "unreachable",
        ),
        *(
            (config(bpe("a"), pre_tokenizer=BYTES), BYTE_TO_CHAR[b], "no token", "missing_byte")
            for b in EDGE_BYTES
        ),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_the_call_of_audit_removes_its_finding(source, token, words, kind):
    check_audited(load(source), token, words, kind)


def test_an_eos_that_the_model_does_not_expect(tmp_path):
    tw.edit("french-bpe", special_tokens={"eos": "[SEP]"}).save(tmp_path)
    (tmp_path / "config.json").write_text('{"eos_token_id": 1}')
    repaired = check_audited(tw.load(tmp_path), "[SEP]", "eos_token_id")
    assert repaired.special_tokens["eos"] == "[CLS]"


def test_a_pad_token_that_is_the_eos_too():
    tok = tw.edit("french-bpe", special_tokens={"eos": "[SEP]", "pad": "[SEP]"})
    repaired = check_audited(tok, "[SEP]", "both the pad and the eos")
    assert (repaired.special_tokens["pad"], len(repaired)) == ("[PAD]", len(tok))


def test_an_eos_that_ends_no_turn():
    template = "{% for m in messages %}[CLS]{{ m.role }} {{ m.content }}[SEP]{% endfor %}"
    tok = tw.edit("french-bpe", special_tokens={"eos": "[MASK]"}, chat_template=template)
    assert check_audited(tok, "[MASK]", "eos").special_tokens["eos"] == "[SEP]"
