import itertools

import pytest
from playwright.sync_api import expect

import tokwidget as tw
from tokwidget.widgets import markup

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.filterwarnings("ignore::UserWarning")]

STATS = """
template = "{% for m in messages %}{{ m.role[0] }} {{ m.content + ' fin ' }}{% endfor %}"
def row(question):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": "oui oui"}]
rows = [row("un"), row("le chat " * 10 + "dort"), row("zut " * 2000), row(None)]
stats = tw.stats("french-bpe", rows, chat={"chat_template": template})
"""


def measured():
    names = {"tw": tw}
    exec(STATS, names)
    return names["stats"]


def listed(view):
    return view.locator(".corpus-list button")


def follow_the_limit(view):
    stats = measured()
    share = stats.summary.assistant_tokens.item() / stats.summary.tokens.item()
    expect(view.locator(".corpus-summary")).to_contain_text(f"{share:.1%}")
    expect(view.locator(".corpus-split i")).to_have_count(3)

    view.get_by_label("Cut at").fill("20")
    rates = stats.length_limits(20).iloc[0]
    readout = view.locator(".corpus-answers")
    expect(readout).to_contain_text(f"{rates.assistant_cut_rate:.1%} of assistant tokens")
    readout.get_by_role("button", name=f"{rates.no_assistant_rate:.1%} left with no answer").click()
    expect(listed(view).locator("bdi")).to_have_text(["row 1", "row 2"])
    expect(view.locator(".corpus-count")).to_have_text("2 of 2 conversations")
    listed(view).first.click()
    opened = view.locator(".corpus-comparison")
    expect(opened).to_contain_text("A limit of 20 cuts the last")
    expect(opened).to_contain_text("leaves none of the assistant's")
    expect(opened.locator(".pane .assistant.cut").first).to_be_attached()

    view.get_by_label("Cut at").fill("1000")
    expect(listed(view).locator("bdi")).to_have_text(["row 2"])
    expect(opened.locator(".pane .assistant").first).to_be_attached()
    expect(opened.locator(".pane .cut")).to_have_count(0)
    return opened


def test_the_limit_lists_conversations_with_no_answer_and_opens_one_at_its_cut(lab):
    view = lab.show(STATS + "stats")
    opened = follow_the_limit(view)
    listed(view).first.click()
    expect(opened.locator(".pane .cut-edge")).to_be_attached()
    opened.locator(".pane").first.scroll_into_view_if_needed()
    expect(opened.locator(".pane .cut-edge")).to_be_in_viewport()


def test_a_saved_page_does_the_same_and_shows_the_cut_at_any_limit(open_saved):
    view = open_saved(tw.CorpusView(measured()), documents=True)
    follow_the_limit(view)
    for limit in ("300", "3000"):
        view.get_by_label("Cut at").fill(limit)
        view.get_by_role("button", name="left with no answer").click()
        listed(view).click()
        view.locator(".corpus-comparison .pane").first.scroll_into_view_if_needed()
        expect(view.locator(".pane .cut-edge")).to_be_in_viewport()


def test_the_ticks_keep_apart_in_a_narrow_pane(open_saved):
    view = open_saved(tw.CorpusView(measured()))
    view.get_by_label("Cut at").wait_for()
    for width in (900, 700, 560):
        view.page.set_viewport_size({"width": width, "height": 700})
        ticks = view.locator(".corpus-ticks span").filter(visible=True)
        boxes = [tick.bounding_box() for tick in ticks.all()]
        assert len(boxes) > 1
        assert all(a["x"] + a["width"] + 3 < b["x"] for a, b in itertools.pairwise(boxes))


def test_the_static_copy_has_the_split_and_the_limit():
    view = tw.CorpusView(measured())
    view._limit = 20
    page = markup.to_html(view._static())
    for text in ("4 conversations", "Other content", "Failed", "Cut at 20 tokens", "66.7%"):
        assert text in page


def test_conversations_that_differ_only_in_tools_each_open_at_the_cut_in_their_own(lab):
    view = lab.show("""
template = "{% for t in tools %}{{ (t.function.name + '\\n') * 60 }}{% endfor %}"
template += "{% for m in messages %}{{ m.role[0] }} {{ m.content + ' fin ' }}{% endfor %}"
messages = [{"role": "user", "content": "je"}, {"role": "assistant", "content": "non"}]
tools = [[{"type": "function", "function": {"name": name}}] for name in ("pas", "quoi", "le")]
rows = [{"messages": messages, "tools": each} for each in tools]
tw.stats({"a": "french-bpe", "b": "french-bpe"}, rows, chat={"chat_template": template})""")
    view.get_by_label("Cut at").fill("30")
    view.get_by_role("button", name="left with no answer").first.click()
    for number, name in enumerate(["pas", "quoi", "le"]):
        listed(view).filter(has_text=f"row {number}").click()
        edge = view.locator(".corpus-comparison .cut-edge").first
        expect(edge).to_have_text(name)
        view.locator(".corpus-comparison .pane").first.scroll_into_view_if_needed()
        expect(edge).to_be_in_viewport()
