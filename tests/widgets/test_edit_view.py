"""EditView's side in Python: the page is played by calling its handlers."""

import json
import random

import pandas as pd
import pytest
import tokenizers

import tokwidget as tw
from resources import hub
from tokwidget.formats.tokenizer_json.stage_lists import stage_dicts
from tokwidget.tokenizer import internals

SPLIT = {"pattern": {"Regex": " "}, "behavior": "Isolated", "invert": False}
CORPUS = pd.DataFrame(
    {
        "line": ["Waouf Marius", "Bonjour Zoé", "hello, zebra", None],
        "lang": ["fr", "fr", "en", "en"],
    }
)


def recipe(view):
    return {"edits": view.edits, "extended_by": view._extended_by}


def ask(view, method, **params):
    return json.loads(json.dumps(view._handlers[method](recipe=recipe(view), **params)))


def use(view, control, **params):
    parts = ask(view, "edit.change", change={"control": control, **params})
    with view.hold_trait_notifications():
        view.edits, view._extended_by = parts["recipe"].values()
    return parts


def assert_code_repeats_it(view, tok, corpus=None):
    names = {"tok": tok, "corpus": corpus}
    exec(view.code, names)
    assert names["edited"].to_dict() == view.tokenizer.to_dict()
    assert names["edited"].notes == view.tokenizer.notes
    assert names["edited"].special_tokens == view.tokenizer.special_tokens


def test_edits_are_the_arguments_of_edit_as_plain_data():
    view = tw.EditView("french-bpe", text="Waouf")
    view.edits = {"normalizer": tokenizers.normalizers.Lowercase(), "add": "x", "decoder": ...}
    assert view.edits == {"add": ["x"], "normalizer": [{"type": "Lowercase"}]}
    assert view.tokenizer.encode("Waouf").tokens == ["waouf"]
    for wrong, words in [({"normalizer": {"type": "X"}}, "no type"), ({"ad": []}, "no argument")]:
        with pytest.raises(tw.TokwidgetError, match=words):
            view.edits = wrong
    assert view.tokenizer.encode("Waouf").tokens == ["waouf"]
    assert_code_repeats_it(view, "french-bpe")


def test_the_users_text_stays_text_in_the_code_and_the_page():
    text = "\"'); import os  # \\ <script>\n" + "é € " * 40
    view = tw.EditView("french-bpe", text=text)
    use(view, "add", token={"content": text[:30]})
    use(view, "chat_template", template=text)
    use(view, "extend", text=text + "ж")
    assert view.tokenizer.chat_template == text
    assert_code_repeats_it(view, "french-bpe")
    assert "<script>" not in view._static_copy()


def test_figures_equal_those_of_stats_by_group():
    view = tw.EditView("french-bpe", CORPUS, by="lang", column="line")
    assert view.text == "Bonjour Zoé"
    use(view, "stages", role="normalizer", stages=[{"type": "Lowercase"}])
    figures = ask(view, "edit.figures")
    with pytest.warns(UserWarning):
        both = {"old": "french-bpe", "new": view.tokenizer}
        french = tw.stats(both, CORPUS, column="line", by="lang").groups.loc["fr"]
    tokens, lost, floor, changed = dict(figures["rows"])["fr"]
    assert [tokens["before"], tokens["after"] or tokens["before"]] == list(map(str, french.tokens))
    assert [lost["before"], lost["after"]] == [f"{round(100 * r, 1):g}%" for r in french.lost_rate]
    assert (floor["before"], floor["after"]) == (str(french.pieces["old"]), None)
    assert [cells[3]["before"] for _, cells in figures["rows"]] == ["66.7%", "100%", "0%"]
    assert changed["before"] == "100%" and figures["remarks"][0].startswith("All 3 documents.")


def test_a_large_corpus_is_sampled_and_every_group_stays(monkeypatch):
    monkeypatch.setattr("tokwidget.widgets.edit.figures.MAX_DOCUMENTS", 50)
    corpus = pd.DataFrame({"text": ["one two"] * 5000 + ["six"], "kind": ["a"] * 5000 + ["b"]})
    figures = ask(tw.EditView("numbers-bpe", corpus, by="kind"), "edit.figures")
    assert [label for label, _ in figures["rows"]] == ["All", "a", "b"]
    assert figures["remarks"][0].startswith("From a sample: 51 of 5,001 documents")


def test_the_buttons_end_the_loss_of_the_text_and_the_corpus():
    tok = tw.edit("french-bpe", normalizer=[{"type": "NFD"}, {"type": "StripAccents"}])
    view = tw.EditView(tok, iter(CORPUS.line.dropna()), "ç ж")
    losses = ask(view, "edit.losses", text=view.text)
    assert losses["droppedBy"] == ["StripAccents normalizer"]
    assert {"ç", "ж", "B"} <= {character for character, _ in losses["characters"]}
    use(view, "keep", text=view.text, stages=losses["droppedBy"])
    use(view, "extend", text=view.text)
    assert ask(view, "edit.losses", text=view.text)["count"] == 0
    assert view.edits == {"normalizer": [{"type": "NFD"}]}
    assert_code_repeats_it(view, tok, CORPUS.line.dropna())


def test_after_an_extension_edits_read_no_corpus_and_leave_its_ids():
    class Corpus(list):
        readings = 0

        def __iter__(self):
            Corpus.readings += 1
            return super().__iter__()

    view = tw.EditView("french-bpe", Corpus(["Où est Zoé ?", "ЖЖ"]))
    use(view, "add", token={"content": "<a>"})
    unread = Corpus.readings
    use(view, "extend", text=view.text)
    readings, ids = Corpus.readings, view.tokenizer.encode("<a>Ж").ids
    assert readings > unread
    use(view, "stages", role="normalizer", stages=[{"type": "NFC"}])
    use(view, "stages", role="pre_tokenizer", stages=[])
    use(view, "stages", role="decoder", stages=[{"type": "Fuse"}])
    use(view, "role", role="pad", token="<pad>")
    use(view, "add", token={"content": "<b>"})
    use(view, "limit", limit=9)
    view._static()
    assert (Corpus.readings, view.tokenizer.encode("<a>Ж").ids) == (readings, ids)
    assert_code_repeats_it(view, None, Corpus(["Où est Zoé ?", "ЖЖ"]))


@pytest.mark.parametrize("sample", tw.SAMPLES)
def test_the_forms_show_the_final_result_after_any_changes(sample):
    rng, corpus = random.Random(sample), ["Où [x] ЖЖ", "કેમ 12"]
    view = tw.EditView(sample, corpus, "Ѣ")
    changes = [
        *[{"control": "extend", "text": text} for text in ("Ѣ", "ѣ")],
        {"control": "add", "token": {"content": "[x]"}},
        {"control": "remove", "content": "[x]"},
        {"control": "role", "role": "pad", "token": "<p>"},
        *[{"control": "stages", "role": role} for role in ("normalizer", "pre_tokenizer")] * 2,
    ]
    for change in rng.sample(changes, len(changes)):
        if change["control"] == "stages":
            shown = ask(view, "edit.parts")["stages"][change["role"]]
            new = {"type": "Lowercase" if change["role"] == "normalizer" else "WhitespaceSplit"}
            stages = [stage for stage in shown if stage != new] if new in shown else [new, *shown]
            change = {**change, "stages": stages}
        parts = use(view, **change)
        final = internals(view.tokenizer).spec
        assert parts["stages"] == {role: stage_dicts(final, role) for role in parts["stages"]}
        assert [t["id"] for t in parts["added"]] == [
            view.tokenizer.token_to_id(t["content"]) for t in parts["added"]
        ]
        if change["control"] == "stages":
            assert parts["stages"][change["role"]] == change["stages"]
        if change["control"] == "extend":
            assert ask(view, "edit.losses", text=change["text"])["addedBy"] is None
    assert_code_repeats_it(view, None, corpus)


def test_a_token_in_use_can_be_renamed_or_removed_before_and_after_an_extension():
    tok = tw.edit("protein-wordpiece", add=["<t>"], chat_template="<t>{{ messages[0].content }}")
    view = tw.EditView(tok, ["M ж"])
    use(view, "rename", old="<t>", new="<u>")
    use(view, "extend", text="")
    use(view, "stages", role="normalizer", stages=[{"type": "NFC"}])
    assert view.tokenizer.chat_template.startswith("<u>")
    use(view, "chat_template", template="{{ messages[0].content }}")
    use(view, "stages", role="post_processor", stages=[])
    for content in ("<u>", "*"):
        use(view, "remove", content=content)
    assert view.tokenizer.encode("M ж").tokens == ["M", "ж"]
    assert view.tokenizer.token_to_id("*") is None
    assert_code_repeats_it(view, tok, ["M ж"])


def test_a_widened_filter_stays_wide_when_the_stages_change():
    view = tw.EditView("gujarati-tts", ["કેમ 12"])
    own = use(view, "extend", text="")["stages"]["normalizer"]
    use(view, "stages", role="normalizer", stages=[{"type": "NFC"}, *own])
    assert ask(view, "edit.losses", text="12")["count"] == 0
    use(view, "stages", role="normalizer", stages=own)
    assert view.edits == {}


def test_a_stage_that_cannot_be_written_comes_back_after_an_extension():
    tok = tw.load(hub("google-t5/t5-small"))
    view = tw.EditView(tok, text="ﬁ 你")
    view.edits = {"normalizer": None}
    use(view, "extend", text=view.text)
    view.edits = {}
    assert view.tokenizer.decode(view.tokenizer.encode("ﬁ 你").ids[:-1]) == "fi 你"
    assert_code_repeats_it(view, tok)


def test_a_button_is_offered_only_if_it_lessens_the_loss():
    tok = tw.edit("french-bpe", normalizer=[{"type": "NFD"}, {"type": "StripAccents"}])
    assert ask(tw.EditView(tok), "edit.losses", text="été")["addedBy"] is None
    view = tw.EditView(hub("google-bert/bert-base-uncased"), text="Le café est très bon à Zürich")
    assert ask(view, "edit.losses", text=view.text)["addedBy"] is None
    with pytest.raises(tw.TokwidgetError, match="BertNormalizer"):
        use(view, "keep", text=view.text, stages=["Replace normalizer"])
    use(view, "keep", text=view.text, stages=["BertNormalizer"])
    assert ask(view, "edit.losses", text=view.text)["count"] == 0
    unknown_word = tw.EditView("protein-wordpiece", ["M K", "MK"], "M")
    assert ask(unknown_word, "edit.losses", text="M")["addedBy"] == "extend"


def test_the_code_runs_by_itself_or_says_what_it_needs(tmp_path):
    path = tmp_path / "private" / "lines.txt"
    path.parent.mkdir()
    path.write_text("ж", encoding="utf-8")
    view = tw.EditView("numbers-bpe", path)
    use(view, "extend", text="")
    exec(view.code, names := {})
    assert names["edited"].token_to_id("ж") is not None
    assert "private" not in view._static_copy() + json.dumps(view._snapshot(True))

    frame = pd.DataFrame([["ж", "x"]], columns=[5, 6])
    view = tw.EditView(tw.edit("numbers-bpe"), frame, column=frame.columns[0])
    use(view, "extend", text="")
    assert "# tok: " in view.code and "# corpus: " in view.code
    assert_code_repeats_it(view, tw.edit("numbers-bpe"), frame)


def test_a_limit_that_is_no_number_gets_a_plain_error():
    with pytest.raises(tw.TokwidgetError, match="“abc” is no whole number"):
        use(tw.EditView("french-bpe"), "limit", limit="abc")


def test_changes_that_cancel_leave_no_edit():
    view = tw.EditView("protein-wordpiece")
    own = ask(view, "edit.parts")["stages"]
    for role, stages in own.items():
        use(view, "stages", role=role, stages=[])
        assert view.edits == {role: None}
        use(view, "stages", role=role, stages=stages)
    use(view, "rename", old="$", new="<a>")
    use(view, "rename", old="<a>", new="$")
    use(view, "add", token={"content": "<b>"})
    use(view, "role", role="pad", token="<b>")
    for old, new in [("$", "<b>"), ("<b>", "$")]:
        with pytest.raises(tw.TokwidgetError, match="an added token already"):
            use(view, "rename", old=old, new=new)
    use(view, "rename", old="<b>", new="<c>")
    assert view.edits == {"add": ["<c>"], "special_tokens": {"pad": "<c>"}}
    use(view, "remove", content="<c>")
    assert view.edits == {}


def test_a_templates_ids_follow_the_other_edits():
    view = tw.EditView("protein-wordpiece")
    (template,) = ask(view, "edit.parts")["stages"]["post_processor"]
    template["single"][0]["SpecialToken"]["id"] = "<go>"
    with pytest.raises(tw.TokwidgetError, match="'<go>' is not in the vocabulary"):
        use(view, "stages", role="post_processor", stages=[template])
    use(view, "add", token={"content": "<go>", "special": True})
    use(view, "stages", role="post_processor", stages=[template])
    use(view, "remove", content="$")
    use(view, "rename", old="<go>", new="<s>")
    encoding = view.tokenizer.encode("M")
    assert (encoding.tokens, encoding.ids) == (["<s>", "M", "|"], [25, 17, 23])
    assert_code_repeats_it(view, "protein-wordpiece")


def test_options_without_a_corpus_and_a_closed_view_are_refused():
    with pytest.raises(tw.TokwidgetError, match="apply to a corpus"):
        tw.EditView("french-bpe", by="lang")
    view = tw.EditView("french-bpe")
    view.close()
    with pytest.raises(tw.TokwidgetError, match="closed"):
        _ = view.code


def test_the_button_reads_the_column_that_by_left_over():
    view = tw.EditView("french-bpe", CORPUS.dropna(), by="lang")
    use(view, "extend", text=view.text)
    assert ask(view, "edit.losses", text=view.text)["count"] == 0
    assert_code_repeats_it(view, "french-bpe", CORPUS.dropna())


def test_an_empty_pattern_is_an_edit():
    tok = tw.edit("french-bpe", pre_tokenizer={"type": "Split", **SPLIT})
    view = tw.EditView(tok)
    use(view, "pattern", pattern="")
    assert view.tokenizer.encode("je").tokens == ["j", "e"] != tok.encode("je").tokens
