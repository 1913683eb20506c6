"""Themes, narrow panes, saved pages, a restarted kernel, and marimo."""

import re

import pytest

import notebook_host
import tokwidget as tw

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

HOSTILE = "</script><script>window.hacked = 1</script><!--<s>$x$"
ALL_VIEWS = """display(
    tw.TokenView("gujarati-tts"),
    tw.CompareView(tw.SAMPLES),
    tw.VocabTable("french-bpe", ["zut"]),
)"""
MARIMO_NOTEBOOK = """import marimo

app = marimo.App()


@app.cell
def _():
    import marimo as mo
    import tokwidget as tw

    view = mo.ui.anywidget(tw.TokenView("protein-wordpiece", "M"))
    view
    return mo, view


@app.cell
def _(mo, view):
    mo.md(f"Python has {len(view.encoding)} tokens")
    return
"""


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


def test_views_follow_the_theme(lab):
    lab.show(ALL_VIEWS)
    frames = lab.output.locator(".frame")
    expect(frames).to_have_count(3)
    for theme in ["Dark", "Light"]:
        lab.set_theme(theme)
        for frame in frames.all():
            paper = brightness(frame.evaluate("frame => getComputedStyle(frame).backgroundColor"))
            ink = brightness(frame.evaluate("frame => getComputedStyle(frame).color"))
            assert (ink - paper if theme == "Dark" else paper - ink) > 180


def test_views_fit_a_narrow_pane(lab):
    lab.show(ALL_VIEWS)
    expect(lab.output.locator(".token-view .chip, .row .token, .rows .text")).not_to_have_count(0)
    for frame in lab.output.locator(".frame").all():
        frame.evaluate("frame => frame.style.width = '320px'")
        assert frame.evaluate("frame => frame.scrollWidth") <= 320


def test_cards_keep_text_as_text(lab):
    output = lab.cell(f"""
tok = tw.load("protein-wordpiece", name={HOSTILE!r})
display(tok, tw.explain(tok, {HOSTILE.replace(" ", "")!r}))
""")
    cards = output.locator(".jp-RenderedHTML")
    expect(cards).to_contain_text([HOSTILE, HOSTILE.replace(" ", "")])
    expect(cards.locator("script, s, mjx-container")).to_have_count(0)


def test_a_saved_page_works_offline_with_hover(open_saved):
    view = open_saved(tw.TokenView(tw.load("protein-wordpiece", name=HOSTILE), f"M {HOSTILE}"))
    expect(view.locator("textarea")).to_have_value(f"M {HOSTILE}")
    expect(view.locator(".title")).to_have_text(HOSTILE)
    view.locator(".chip").nth(1).hover()
    expect(view.get_by_role("tooltip")).to_contain_text("id 17")
    view.get_by_label("Special tokens").uncheck()
    expect(view.locator(".chip small").first).to_have_text("17")
    expect(view.get_by_role("status")).to_be_empty()
    assert view.page.evaluate("window.hacked") is None


def test_saved_comparisons_and_vocabularies_say_what_they_lack(open_saved):
    view = open_saved(tw.CompareView(["french-bpe", "numbers-bpe"], "zut"))
    view.get_by_role("tab", name="Vocabulary").click()
    view.locator(".matrix button").first.click()
    expect(view.get_by_role("status")).to_contain_text("saved page")
    table = tw.VocabTable("numbers-bpe")
    table.query = "hundred"
    expect(open_saved(table).locator(".rows .text")).to_have_text(["hundred"])


def test_a_view_says_when_its_kernel_is_gone(lab):
    view = lab.show("tw.TokenView('french-bpe')")
    lab.page.evaluate("panel.sessionContext.restartKernel()")
    view.locator("textarea").fill("zut")
    expect(view.get_by_role("status")).to_contain_text("kernel")
    lab.run("import tokwidget as tw")


def test_marimo(browser, tmp_path):
    pytest.importorskip("marimo")
    (tmp_path / "notebook.py").write_text(MARIMO_NOTEBOOK)
    arguments = ["marimo", "run", "notebook.py", "--headless", "--host", "127.0.0.1"]
    with (
        notebook_host.python_server(arguments, tmp_path, {"MARIMO_SKIP_UPDATE_CHECK": "1"}) as url,
        browser.new_page() as page,
    ):
        page.goto(url)
        view = page.locator(".tokwidget")
        view.locator("textarea").fill("M K T", timeout=notebook_host.TIMEOUT_SECONDS * 1000)
        expect(view.locator(".chip small")).to_have_text(["25", "17", "2", "6", "24"])
        expect(page.get_by_text("Python has 5 tokens")).to_be_visible()
