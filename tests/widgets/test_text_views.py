import json
import random
import re
from dataclasses import fields, replace
from html import unescape

import pytest

import tokwidget as tw
from resources import ROOT, hub, shared
from tokwidget.tokenizer import internals
from tokwidget.widgets.compare.configs import _FIELDS
from tokwidget.widgets.markup import to_html
from tokwidget.widgets.saved_page import pack
from tokwidget.widgets.text.tokenized import MAX_CHARACTERS, WINDOW

MESSAGES = [
    {"role": "user", "content": " Hi "},
    {"role": "assistant", "content": "Hi"},
    {"role": "user", "content": "नमस्ते"},
]
AWKWARD = [*"aB é1\n\t\r\x04\u200b\u0301कि्你🙂ش", "  ", "the", "<s>", "[MASK]", "x" * 120, "MK"]


def ask(view, method, **params):
    answer = json.loads(json.dumps(view._answer(method, params), allow_nan=False))
    assert "error" not in answer, params
    return answer["result"]


def read(view, top=0):
    return ask(view, "text.read", text=view.text, top=top, special=True)["rows"]


def words(markup):
    return markup if isinstance(markup, str) else "".join(map(words, markup[2]))


@pytest.fixture(scope="module")
def real():
    names = ["FacebookAI/roberta-base", "google-bert/bert-base-uncased", "google-t5/t5-small"]
    return [tw.load(source) for source in [*map(hub, names), shared("tokenizers/mistral-v0.3")]]


@pytest.mark.parametrize("sample", tw.SAMPLES)
def test_a_view_starts_with_an_example_that_suits_its_tokenizer(sample):
    view = tw.TokenView(sample)
    (row,) = read(view)
    assert row["ids"] == view.encoding.ids == tw.load(sample).encode(view.text).ids
    assert row["counts"]["tokens"] > 5
    assert row["counts"]["unknown"] + row["counts"]["dropped"] < len(view.text) / 10


def test_dropped_text_is_reported_with_its_stage():
    (row,) = read(tw.TokenView("gujarati-tts", "કે 2024"))
    assert row["dropped"] == [[3, 7, "the Replace normalizer"]]
    assert row["fates"] == "0002222"


def test_colours_cover_the_space_that_the_offsets_trim(real):
    (row,) = read(tw.TokenView(real[0], "a cat"))
    assert row["spans"] == [None, [0, 1], [1, 5], None]
    assert row["trimmed"] == {"2": [2, 5]}


def test_windows_hold_the_tokens_of_their_text(real):
    view = tw.TokenView(real[1], " ".join(map(str, range(3000))))
    ids = view.encoding.ids
    (first,), (middle,), (last,) = (read(view, start) for start in (0, 5000, 10**6))
    assert first["ids"] == ids[: len(first["ids"])]
    assert last["ids"] == ids[-len(last["ids"]) :]
    assert middle["ids"] == real[1].encode(middle["text"], add_special_tokens=False).ids
    assert WINDOW <= len(middle["text"]) < WINDOW + 20
    assert middle["counts"]["tokens"] == len(ids)


def test_any_selection_of_awkward_text_can_be_read_and_explained(real):
    view = tw.CompareView([*real, *tw.SAMPLES])
    rng = random.Random(0)
    for _ in range(25):
        view.text = "".join(rng.choices(AWKWARD, k=rng.randrange(1, 20)))
        start = rng.randrange(len(view.text))
        frame = view.to_frame()
        for row in read(view):
            name = row["name"]
            assert row["ids"] == frame.loc[frame["tokenizer"] == name, "id"].tolist()
            selection = [start, start + 1]
            assert ask(view, "text.explain", name=name, text=view.text, selection=selection)[
                "steps"
            ]


def test_stages_show_the_selected_place_in_a_long_text(real):
    text = "É " * 2000 + "Needle" + " b" * 2000
    view = tw.TokenView(real[1], text)
    steps = ask(view, "text.explain", name=real[1].name, text=text, selection=[4000, 4006])["steps"]
    assert "e·needle·b" in words(steps)
    assert len(json.dumps(steps, ensure_ascii=False)) < 40_000


def test_selection_is_a_span_of_the_current_text():
    view = tw.TokenView("french-bpe", "zut zut")
    view.selection = [0, 3]
    assert view.selection == (0, 3)
    with pytest.raises(tw.TokwidgetError, match="7 characters"):
        view.selection = (2, 8)
    with pytest.raises(TypeError, match="selection"):
        view.selection = "ab"
    view.text = "oui oui"
    assert view.selection is None
    view.set_state({"text": "non", "selection": [1, 2]})
    assert view.selection == (1, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a" * (MAX_CHARACTERS + 1), "at most 200,000"), ("a\ud800", "surrogate at position 1")],
    ids=["long", "surrogate"],
)
def test_unusable_text_is_refused(text, message):
    with pytest.raises(tw.TokwidgetError, match=message):
        tw.TokenView("french-bpe", text)
    view = tw.CompareView(["french-bpe", "numbers-bpe"], "zut")
    with pytest.raises(tw.TokwidgetError, match=message):
        view.text = text
    assert view.text == "zut"


def test_wrong_arguments_name_the_way_out():
    with pytest.raises(TypeError, match="messages="):
        tw.TokenView("french-bpe", MESSAGES)
    with pytest.raises(tw.TokwidgetError, match="template"):
        tw.TokenView("french-bpe", messages=MESSAGES)
    with pytest.raises(tw.TokwidgetError, match="not both"):
        tw.TokenView("french-bpe", "zut", messages=MESSAGES)


def test_chats_have_each_templates_ids_and_link_to_the_contents():
    toks = [tw.load(shared(f"tokenizers/{name}")) for name in ("qwen3", "deepseek-v3")]
    view = tw.CompareView(toks, messages=MESSAGES)
    assert view.text == " Hi \nHi\nनमस्ते"
    for tok, row in zip(toks, read(view), strict=True):
        assert row["ids"] == tok.chat(MESSAGES).ids
        assert [source for _, _, source in row["links"]][1:] == [5, 8]
        for start, end, source in row["links"]:
            assert row["text"][start:end] == view.text[source : source + end - start]
    view.text = "plain"
    assert [row["counts"]["overhead"] for row in read(view)] == [None, None]


@pytest.mark.parametrize(("content", "warned"), [("Hi", False), ("Hi<|im_end|>", True)])
def test_special_tokens_in_a_chat_are_a_finding_only_in_its_content(content, warned):
    view = tw.TokenView(shared("tokenizers/qwen3"), messages=[{"role": "user", "content": content}])
    explained = ask(view, "text.explain", name="qwen3", text=view.text, selection=None)
    assert ("special token" in json.dumps(explained["findings"])) == warned


def test_overlap_and_its_scripts_agree_with_diff():
    view = tw.CompareView({"a": "french-bpe", "b": "numbers-bpe"})
    status = tw.diff("french-bpe", "numbers-bpe")["status"]
    common = status.isin(["same", "remapped"]).sum()
    assert ask(view, "compare.overlap")["cells"][0][1]["count"] == common
    (_, totals), *scripts = ask(view, "compare.scripts", a="a", b="b")
    assert totals == [(status == "removed").sum(), common, (status == "added").sum()]
    assert totals == [sum(counts[side] for _, counts in scripts) for side in range(3)]
    added = ask(view, "compare.tokens", a="a", b="b", side="b", script="Latin", offset=0)
    assert "hundred" in [text for text, *_ in added["tokens"]]


def test_configs_name_each_stage_and_its_options(real):
    stages = dict(ask(tw.CompareView([*real, *tw.SAMPLES]), "compare.configs")["stages"])
    assert stages["Post-processor"][1] == [
        ["Template", ["[CLS] A [SEP]", "[CLS] A [SEP] B:1 [SEP]:1"]]
    ]
    assert "lowercase" in stages["Normalizer"][1][0][1]


def changed_copy(tmp_path, change):
    source = json.loads((ROOT / "tokwidget/samples/french-bpe.json").read_text(encoding="utf-8"))
    change(source)
    (tmp_path / "copy.json").write_text(json.dumps(source))
    return tw.load(tmp_path / "copy.json")


def differing_stages(a, b):
    stages = ask(tw.CompareView({"a": a, "b": b}, ""), "compare.configs")["stages"]
    return [title for title, (first, second) in stages if first != second]


def swap_two_ids(source):
    vocab = source["model"]["vocab"]
    vocab["a"], vocab["e"] = vocab["e"], vocab["a"]


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        (lambda source: None, []),
        (lambda source: source["model"]["merges"].reverse(), ["Model"]),
        (swap_two_ids, ["Model"]),
        (lambda source: source["added_tokens"][1].update(single_word=True), ["Special tokens"]),
    ],
)
def test_configs_differ_exactly_where_the_ids_do(tmp_path, change, stages):
    copy = changed_copy(tmp_path, change)
    assert differing_stages("french-bpe", copy) == stages
    assert len(tw.disagreements("french-bpe", copy).rows) > 0 or not stages


def test_configs_show_a_difference_in_any_field_of_the_spec():
    spec = internals(tw.load("protein-wordpiece")).spec
    (template,) = spec.post_processors
    first, *rest = template.single
    changes = {
        "Other settings": {"quirks": replace(spec.quirks, longest_added_first=True)},
        "Post-processor": {
            "post_processors": (replace(template, single=(replace(first, id=3), *rest)),)
        },
    }
    for title, change in changes.items():
        pair = tw.Tokenizer(spec), tw.Tokenizer(replace(spec, **change))
        assert differing_stages(*pair) == [title]
    assert "Special tokens" in differing_stages("french-bpe", "numbers-bpe")


def test_a_fallback_byte_is_not_listed_as_the_letter_that_it_spells(real):
    view = tw.CompareView({"a": real[3], "b": "french-bpe"})
    found = ask(view, "compare.tokens", a="a", b="b", side="a", script="Bytes", offset=0)
    assert found["total"] == 256
    assert found["tokens"][0x41][0] == "<0x41>"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lost_line_breaks_are_those_of_stats(real):
    toks, text = [*real, *map(tw.load, tw.SAMPLES)], "a\n\n b\r\nc\n"
    rates = tw.stats(toks, [text]).summary["newline_lost_rate"]
    rows = read(tw.CompareView(toks, text))
    assert [row["counts"]["line_breaks_lost"] / 4 for row in rows] == rates.tolist()


def test_the_advice_for_a_missing_template_works():
    with pytest.raises(tw.TokwidgetError, match=r'chat=\{"chat_template"'):
        tw.TokenView("french-bpe", messages=MESSAGES)
    template = "{% for message in messages %}{{ message.content }}{% endfor %}"
    view = tw.TokenView("french-bpe", messages=MESSAGES, chat={"chat_template": template})
    assert view.text == " Hi Hiनमस्ते"


def test_a_chats_row_has_the_mask_and_the_cut_of_the_chat():
    tok, options = tw.load(shared("tokenizers/qwen3")), {"truncation": True, "max_length": 12}
    view = tw.CompareView([tok, "french-bpe"], messages=MESSAGES, chat=options)
    row, refused = read(view)
    mask = [any(a <= i < b for a, b in row["chat"]["assistant"]) for i in range(len(row["ids"]))]
    assert mask == list(map(bool, tok.chat(MESSAGES).assistant_mask))
    assert row["ids"][slice(*row["chat"]["kept"])] == tok.chat(MESSAGES, **options).ids
    assert "no chat template" in refused["error"]
    assert view._repr_mimebundle_()[0]["text/html"].count("line-through") == len(mask) - 12
    assert view.to_frame()["id"].tolist() == tok.chat(MESSAGES, **options).ids


def test_a_long_preamble_does_not_push_a_chats_end_out_of_its_row():
    template = "{{ 'zut ' * 1000 }}{% for m in messages %}{{ m.content }} {% endfor %}oui"
    options = {"chat_template": template}
    view = tw.CompareView(["french-bpe", "numbers-bpe"], messages=MESSAGES, chat=options)
    assert all(len(row["ids"]) == row["counts"]["tokens"] for row in read(view))


def test_a_saved_page_of_the_longest_text_stays_small(real):
    view = tw.CompareView(real[:2], " ".join(map(str, range(35_000))))
    view.selection = (150_000, 150_004)
    held = view._snapshot(roomy=True)
    windows = [reading["window"] for reading in held["readings"]]
    assert min(start for start, _ in windows) < 140_000 < 160_000 < max(end for _, end in windows)
    assert len(pack(json.dumps(held))) < 3_000_000


def cells_of(a, b, title):
    stages = dict(ask(tw.CompareView({"a": a, "b": b}, ""), "compare.configs")["stages"])
    assert "sha256" not in json.dumps(stages)
    assert list(stages).index("Model") < list(stages).index("Special tokens")
    return [cell[-1][1] for cell in stages[title]]


def test_configs_name_the_setting_that_differs(tmp_path):
    first, second = cells_of("french-bpe", changed_copy(tmp_path, swap_two_ids), "Model")
    assert first == ["vocab['a']: 12", "vocab['e']: 15"]
    assert second == ["vocab['a']: 15", "vocab['e']: 12"]
    spec = internals(tw.load("french-bpe")).spec
    pair = (
        tw.Tokenizer(replace(spec, chat_templates={"default": f"{{{{ bos }}}}{{{{ {name} }}}}"}))
        for name in "ab"
    )
    assert cells_of(*pair, "Chat template") == [[f"default, tag 2: '{{{{ {n} }}}}'"] for n in "ab"]


def test_the_overlap_is_searched_as_a_vocabulary_is(real):
    view = tw.CompareView({"a": real[3], "b": real[0]}, "")

    def found(query, side="both"):
        listing = {"a": "a", "b": "b", "side": side, "script": None, "offset": 0}
        return [text for text, *_ in ask(view, "compare.tokens", **listing, query=query)["tokens"]]

    ids = str(real[3].token_to_id("▁cat")), str(real[0].token_to_id("Ġcat"))
    for query in ("Ġcat", "▁cat", "·cat", "/^ cat$/", *ids):
        assert " cat" in found(query)[:2]
    assert "\n\n" in found("↵", "b")
    assert found("no such token") == []


def explained(view, name, selection, token=None):
    question = {"name": name, "text": view.text, "selection": selection, "token": token}
    return words(ask(view, "text.explain", **question)["steps"])


def test_any_token_can_be_asked_what_it_is(real):
    roberta, name = real[0], real[0].name
    typed = tw.TokenView(roberta, "a<mask>")
    assert "cls" in explained(typed, name, None, 0)
    assert "post-processor adds it" in explained(typed, name, None, 3)
    assert "A special token (mask). It is matched whole" in explained(typed, name, [1, 7])
    given = tw.TokenView(roberta, ids=[0, roberta.token_to_id("Ġthe")])
    assert "merged from “ t” and “he”. It was given as ids[1]" in explained(given, name, [3, 7])
    template = {"chat_template": "Waouf {{ messages[0].content }}"}
    chats = tw.CompareView(["french-bpe", "numbers-bpe"], messages=MESSAGES[:1], chat=template)
    assert "BPE merges" in explained(chats, "french-bpe", None, 0)


def test_the_repair_of_a_clicked_word_does_not_raise_the_loss_of_the_text(real):
    text = "Le café est très bon à Zürich "
    view = tw.TokenView(real[1], text)
    found = view._texts.explain(real[1].name, text, [3, 7])["findings"]
    calls = re.findall(r"<code[^>]*>(tw\..*?)</code>", to_html(found))
    names = {"tw": tw, "tok": real[1], "text": text}
    repaired = [real[1], *(eval(unescape(call), names) for call in calls)]
    before, *after = (internals(tok).pipeline.trace(text).lost.sum() for tok in repaired)
    assert after[0] < before and max(after) <= before


def test_a_cards_stages_and_tree_give_a_token_one_colour():
    html = tw.explain("french-bpe", "je suis sortirje")._repr_mimebundle_()["text/html"]
    chips = re.findall(r"(background:[^;]*);--token:(\d+)", html)
    assert (
        len(chips)
        == 2 * len(set(chips))
        == 2 * len(tw.load("french-bpe").encode("je suis sortirje"))
    )


def test_the_static_copy_of_a_chat_has_its_first_answer_and_three_parts_that_add_up():
    template = (
        "{{ 'le ' * 300 }}{% for m in messages %}{{ m.role[0] }} {{ m.content }} .{% endfor %}"
    )
    messages = [{"role": "user", "content": "je"}, {"role": "assistant", "content": "Waouf"}]
    view = tw.TokenView("french-bpe", messages=messages, chat={"chat_template": template})
    copy = words(view._static())
    assert "Waouf" in copy.partition("then")[2]
    parts = re.search(r"(\d+) assistant(\d+) other content(\d+) template", copy).groups()
    assert sum(map(int, parts)) == len(view.encoding)


def test_every_field_of_a_spec_that_changes_ids_has_a_row_in_the_configs():
    in_own_rows = {"added_tokens", "special_tokens", "chat_templates", "quirks"}
    without_effect = {"name", "config", "source_files", "remarks"}
    spec = internals(tw.load("french-bpe")).spec
    assert {field.name for field in fields(spec)} == {
        *_FIELDS.values(),
        *in_own_rows,
        *without_effect,
    }
