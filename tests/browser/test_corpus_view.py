"""CorpusView and Explorer."""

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
    expect(comparison.locator("textarea")).to_have_value("ten 42")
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
    expect(readout).to_contain_text(f"of documents ({sum(n > limit for n in lengths)})")
    expect(readout).to_contain_text(f"of tokens ({sum(max(n - limit, 0) for n in lengths)})")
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
    view = open_saved(tw.CorpusView(tw.stats({HOSTILE: "french-bpe"}, frame, by="group")))
    expect(view.locator(".corpus-heatmap th")).to_have_text([HOSTILE, HOSTILE])
    view.locator(".corpus-heatmap button").click()
    expect(listed(view)).to_contain_text(HOSTILE)
    listed(view).click()
    expect(view.locator(".corpus-comparison")).to_contain_text("lost")
    expect(view.locator("s, img, script")).to_have_count(0)
    expect(view.get_by_role("status")).to_be_empty()


def test_an_empty_corpus_shows_its_summary_alone(open_saved):
    view = open_saved(tw.CorpusView(tw.stats("french-bpe", [])))
    expect(view).to_contain_text("0 documents")
    expect(view.get_by_role("tab")).to_have_count(0)


def test_explorer_links_its_tabs(lab):
    output = lab.cell("explorer = tw.Explorer()\nexplorer")
    output.get_by_role("tab", name="Corpus").click()
    expect(output).to_contain_text("model-written")
    output.get_by_role("button", name="Gujarati, gujarati-tts").click()
    text = listed(output).first.locator("[dir]").inner_text()
    listed(output).first.click()
    lab.wait_for("explorer._compare.text", text)
    output.get_by_role("tab", name="Compare").click()
    expect(output.locator("textarea").first).to_have_value(text)

    lab.run("explorer._compare.selection = (0, 1)")
    output.locator(".lm-TabBar").get_by_role("tab", name="Vocabulary").click()
    output.get_by_label("Vocabulary of").select_option("gujarati-tts")
    expect(output.get_by_role("searchbox")).to_have_value(text[0])
    lab.run("explorer.close()")
    expect(output.locator(".tokwidget")).to_have_count(0)


def test_a_saved_explorer_has_three_working_views(open_saved):
    page = open_saved(tw.Explorer(["french-bpe", "numbers-bpe"])).page
    for title in ("Compare", "Vocabulary", "Corpus"):
        view = page.frame_locator(f"iframe[title={title}]").locator(".tokwidget")
        expect(view).to_contain_text("french-bpe")
