import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import tokwidget as tw

pytestmark = pytest.mark.xdist_group("browser")

HOSTILE = "</script><s>$x$</s><img src=x onerror=alert(1)>"
SHOW_STATS = """
import pandas as pd
texts = ["one", "one two", "one two three four five six", "ten 42", "Waouf!"]
frame = pd.DataFrame({"lang": ["en", "en", "en", "mixed", "fr"], "text": texts})
stats = tw.stats(["numbers-bpe", "french-bpe"], frame, by="lang", reference="en")
stats
"""


def listed(view):
    return view.locator(".corpus-list button")


def test_a_cell_lists_its_worst_documents_and_opens_a_comparison(lab):
    view = lab.show(SHOW_STATS)
    expect(view.locator(".corpus-summary tbody tr").first).to_contain_text("lossy")
    view.get_by_role("button", name="Premium").click()
    view.get_by_role("button", name="en, numbers-bpe").click()
    expect(listed(view).locator("[dir]")).to_have_text(
        ["one two three four five six", "one two", "one"]
    )
    view.get_by_role("button", name="Loss", exact=True).click()
    view.get_by_role("button", name="mixed, numbers-bpe").click()
    expect(listed(view)).to_have_count(1)
    expect(listed(view)).to_contain_text("40% lost")
    listed(view).click()
    comparison = view.locator(".corpus-comparison")
    expect(comparison.get_by_role("textbox", name="Text")).to_have_text("ten 42")
    expect(comparison).to_contain_text("french-bpe")


def test_the_limit_is_dragged_and_reads_out_what_it_cuts(lab):
    view = lab.show(SHOW_STATS)
    view.get_by_role("tab", name="Lengths").click()
    readout, handle = view.locator(".corpus-cut").first, view.get_by_role("slider")
    before = int(handle.get_attribute("aria-valuenow"))
    handle.drag_to(view.locator(".corpus-ticks").get_by_text("2", exact=True))
    limit = int(view.get_by_label("Cut at").input_value())
    assert limit == 2 != before
    lengths = lab.value("stats.lengths['numbers-bpe'].tolist()")
    expect(readout).to_contain_text(f"of documents cut ({sum(n > limit for n in lengths)})")
    expect(readout).to_contain_text(f"of tokens cut ({sum(max(n - limit, 0) for n in lengths)})")
    handle.press("ArrowRight")
    expect(view.get_by_label("Cut at")).to_have_value("3")
    view.get_by_label("Cut at").fill("1000")
    expect(readout).to_have_text("nothing cut")

    view.locator(".corpus-bars").first.get_by_role("button").last.click()
    expect(listed(view).first).to_contain_text(f"{max(lengths)} tokens")


def test_the_keyboard_goes_from_a_lost_character_to_its_documents_and_back(lab):
    view = lab.show(SHOW_STATS)
    view.get_by_role("tab", name="Lost").click()
    bars = view.locator(".corpus-characters > div").first.get_by_role("button")
    bars.first.press("ArrowDown")
    expect(bars.nth(1)).to_be_focused()
    character = bars.nth(1).locator("bdi").inner_text()
    lab.page.keyboard.press("Enter")
    expect(listed(view).first).to_be_focused()
    expect(listed(view).first.locator("[dir]")).to_contain_text(character)
    lab.page.keyboard.press("Escape")
    expect(bars.nth(1)).to_be_focused()
    expect(view.locator(".corpus-documents")).to_be_hidden()


def test_a_saved_page_clicks_through_offline_and_keeps_text_as_text(open_saved):
    frame = pd.DataFrame({"group": [HOSTILE], "text": [HOSTILE]})
    view = open_saved(
        tw.CorpusView(tw.stats({HOSTILE: "french-bpe"}, frame, by="group")), documents=True
    )
    expect(view.locator(".corpus-heatmap th")).to_have_text(["Group", HOSTILE, HOSTILE])
    view.locator(".corpus-heatmap td button").click()
    expect(listed(view)).to_contain_text(HOSTILE)
    listed(view).click()
    expect(view.locator(".corpus-comparison")).to_contain_text("lost")
    expect(view.locator("s, img, script")).to_have_count(0)
    expect(view.get_by_role("status")).to_be_empty()


def test_an_empty_corpus_shows_its_summary_alone(open_saved):
    view = open_saved(tw.CorpusView(tw.stats("french-bpe", [])))
    expect(view).to_contain_text("0 documents")
    expect(view.get_by_role("tab")).to_have_count(0)


def test_a_limit_that_is_none_withdraws_the_figures(open_saved):
    view = open_saved(tw.CorpusView(tw.stats("numbers-bpe", ["one two ten"])))
    view.get_by_label("Cut at").fill("2")
    for wrong in ("0", "-5", "", "1.5"):
        view.get_by_label("Cut at").fill(wrong)
        expect(view.get_by_role("alert")).to_contain_text("at least 1")
        expect(view.locator(".corpus-cut")).to_have_text("–")
    view.get_by_label("Cut at").fill("2")
    expect(view.locator(".corpus-cut")).to_contain_text("100% of documents")


def test_a_saved_page_opens_as_the_notebook_looked(lab, browser, tmp_path):
    view = lab.show(SHOW_STATS + "report = tw.CorpusView(stats); report")
    view.get_by_role("button", name="Fertility").click()
    view.locator(".corpus-heatmap").get_by_role("button", name="numbers-bpe", exact=True).click()
    order = lab.value(
        "stats.groups['fertility'].xs('numbers-bpe', level=1).sort_values().index[::-1].tolist()"
    )
    view.get_by_role("button", name="en, numbers-bpe").click()
    listed(view).nth(1).click()
    view.locator(".corpus-comparison").get_by_label("french-bpe").first.uncheck()
    lab.wait_for("report._comparison.get('_off')", ["french-bpe"])
    lab.run(f"report.to_html({str(tmp_path / 'report.html')!r})")
    with browser.new_page(offline=True) as page:
        page.goto((tmp_path / "report.html").as_uri())
        for shown in (view, page):
            expect(shown.locator(".corpus-heatmap tbody th")).to_have_text(order)
            expect(
                shown.locator(".corpus-heatmap tbody tr").first.locator("button").first
            ).to_have_class("corpus-peak")
            expect(shown.locator("[aria-current]")).to_have_accessible_name(re.compile("^en, numb"))
            expect(listed(shown).nth(1)).to_have_attribute("aria-pressed", "true")
            expect(listed(shown).nth(1)).to_contain_text("1.00 per word")
            expect(shown.get_by_role("textbox", name="Text")).to_have_text(
                listed(view).nth(1).locator("[dir]").inner_text()
            )
            expect(
                shown.locator(".corpus-comparison").get_by_label("french-bpe").first
            ).not_to_be_checked()


def test_a_busy_kernel_never_leaves_one_document_under_anothers_name(lab):
    view = lab.show(SHOW_STATS)
    lab.page.set_viewport_size({"width": 1200, "height": 600})
    view.get_by_role("button", name="Premium").click()
    view.get_by_role("button", name="en, numbers-bpe").click()
    listed(view).first.click()
    editor = view.get_by_role("textbox", name="Text")
    expect(editor).to_be_in_viewport()
    lab.page.set_viewport_size({"width": 1200, "height": 1100})
    with lab.busy():
        listed(view).last.click()
        expect(view.locator(".corpus-comparison")).to_have_text("Waiting for the kernel…")
    expect(editor).to_have_text("one")


def test_a_saved_page_marks_what_it_lacks_and_keeps_its_hints(open_saved):
    made = tw.CorpusView(tw.stats("numbers-bpe", ["one " * (50 + n) + "twoten" for n in range(12)]))
    made._listing = {"tokenizer": 0, "kind": "length", "key": None}
    view = open_saved(made)
    expect(listed(view)).to_have_count(5)
    expect(listed(view).last).to_be_disabled()
    expect(listed(view).last).to_contain_text("not saved")
    fertility = view.locator(".corpus-link").first
    expect(fertility).to_be_disabled()
    fertility.hover(force=True)
    expect(view.get_by_role("tooltip")).to_have_text("95% interval: 1.02 to 1.02")
    view.page.evaluate("document.body.style.height = '3000px'; scrollBy(0, 2)")
    expect(view.get_by_role("tooltip")).to_be_hidden()


def test_controls_do_what_they_name_under_double_clicks_and_a_busy_kernel(lab):
    view = lab.show(SHOW_STATS + "view = tw.CorpusView(stats); view")
    with lab.busy():
        view.get_by_role("button", name="fr, numbers-bpe").click()
        view.get_by_role("button", name="en, french-bpe").click()
        # That click scrolls the list into sight, so its second may come down on another cell.
        view.get_by_role("button", name="mixed, french-bpe").hover()
        lab.page.mouse.down(click_count=2)
        lab.page.mouse.up(click_count=2)
    expect(listed(view)).to_have_count(3)
    lab.wait_for("[view._place, view.selected.index.tolist()]", [None, [2, 1, 0]])
    view.get_by_role("tab", name="Tokens").click()
    with lab.busy():
        for group in ("fr", "mixed"):
            view.get_by_label("Typical of").select_option(group)
        expect(view.locator(".corpus-tokens button")).to_have_count(0)
    expect(view.locator(".corpus-tokens button bdi").first).to_have_text("ten")
    view.locator(".corpus-tokens button").first.click()
    expect(listed(view).locator("[dir]")).to_have_text(["ten 42"])
    expect(view.locator(".corpus-selection")).to_contain_text("only these, which were kept")


@pytest.mark.parametrize("way", ["keys", "menu"])
def test_a_limit_that_was_just_typed_is_in_the_saved_notebook(lab, way):
    view = lab.show("tw.stats('numbers-bpe', ['one'])")
    limit = {"keys": 771, "menu": 772}[way]
    view.get_by_label("Cut at").fill(str(limit))
    if way == "keys":
        lab.page.keyboard.press("Control+s")
    else:
        lab.page.evaluate("panel.context.save()")
    lab.wait_for(f"'Cut at {limit} ' in open('test.ipynb').read()", True)


@pytest.mark.parametrize("before", [500, 5000])
def test_a_lost_character_opens_at_its_loss(open_saved, before):
    texts = ["ten\n" * before + "one Z two"] + ["1" * 9 + " ten" * 9000] * 6
    view = open_saved(tw.CorpusView(tw.stats("numbers-bpe", texts)), documents=True)
    view.get_by_role("tab", name="Lost").click()
    view.get_by_role("button", name="U+005A").click()
    expect(listed(view)).to_contain_text("Z")
    listed(view).click()
    expect(view.locator(".editor .selected")).to_have_text("Z")
    expect(view.locator(".editor .selected")).to_be_in_viewport()


def test_long_names_keep_their_ends_and_notes_come_first(open_saved):
    names = [f"a-very-long-name-of-a-training-run-that-fits-nowhere-step-{n}000" for n in (1, 2)]
    frame = pd.DataFrame({"id": [1], "text": ["one"]})
    stats = tw.stats(dict.fromkeys(names, "numbers-bpe"), frame)
    view = open_saved(tw.CorpusView(stats))
    expect(view.locator(".corpus-notes > div")).to_have_text(stats.notes)
    for number, name in enumerate(view.locator(".corpus-summary .short-name").all(), 1):
        assert name.locator("span").first.evaluate("start => start.scrollWidth > start.clientWidth")
        expect(name.get_by_text(f"{number}000")).to_be_in_viewport(ratio=0.9)


def test_the_highest_of_many_groups_is_marked_and_sorted_first(lab):
    view = lab.show("""
import pandas as pd
frame = pd.DataFrame({"id": range(300), "text": ["one"] * 299 + ["oneoneone"]})
tw.stats("numbers-bpe", frame, by="id")""")
    rows = view.locator(".corpus-heatmap tbody tr")
    expect(rows.filter(has=view.page.locator(".corpus-peak")).locator("th")).to_have_text("299")
    view.locator(".corpus-heatmap").get_by_role("button", name="numbers-bpe", exact=True).click()
    expect(rows.first.locator("th")).to_have_text("299")
    rows.first.get_by_role("button").click()
    expect(listed(view)).to_contain_text("oneoneone")
    expect(view.locator(".corpus-count")).to_have_text("1 of 1 document")


def test_lengths_without_special_tokens_say_so_and_open_so(open_saved):
    stats = tw.stats("protein-wordpiece", ["M K T"], add_special_tokens=False)
    view = open_saved(tw.CorpusView(stats), documents=True)
    expect(view).to_contain_text("Tokens per document, without special tokens")
    view.locator(".corpus-bars button").click()
    listed(view).click()
    expect(view.locator(".corpus-comparison .counts b")).to_have_text("3 tokens")
