"""Themes, narrow panes, saved pages, and notebooks whose kernel has gone."""

import re

import pytest

import tokwidget as tw
from resources import hub

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

HOSTILE = "</script><script>window.hacked = 1</script><!--<s>$x$"
ALL_VIEWS = """display(
    tw.TokenView("gujarati-tts"),
    tw.CompareView(tw.SAMPLES),
    tw.VocabTable("french-bpe", ["zut"]),
    tw.stats("french-bpe", ["zut"]),
    tw.Explorer(),
    tw.SizeView("numbers-bpe", ["ten"]),
)"""


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


def test_views_follow_the_theme_and_fit_a_narrow_pane(lab):
    lab.show(ALL_VIEWS)
    frames = lab.output.locator(".frame")
    expect(frames).to_have_count(6)
    for theme in ["Dark", "Light"]:
        lab.set_theme(theme)
        for frame in frames.all():
            paper = brightness(frame.evaluate("frame => getComputedStyle(frame).backgroundColor"))
            ink = brightness(frame.evaluate("frame => getComputedStyle(frame).color"))
            assert (ink - paper if theme == "Dark" else paper - ink) > 180
    expect(lab.output.locator(".chip, .row .token, .rows .text")).not_to_have_count(0)
    for frame in frames.all():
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
    expect(view.get_by_role("textbox", name="Text")).to_have_text(f"M {HOSTILE}")
    expect(view.locator(".title")).to_have_text(HOSTILE)
    view.locator(".chip").nth(1).hover()
    expect(view.get_by_role("tooltip")).to_contain_text("id 17")
    view.get_by_label("Special tokens").uncheck()
    expect(view.locator(".chip small").first).to_have_text("17")
    expect(view.get_by_role("status")).to_be_empty()
    assert view.page.evaluate("window.hacked") is None


def test_a_view_without_its_kernel_says_so_and_uses_what_it_holds(lab):
    view = lab.show("tw.VocabTable('numbers-bpe')")
    lab.page.evaluate("panel.sessionContext.restartKernel()")
    expect(view.get_by_role("note")).to_contain_text("No kernel")
    view.get_by_label("Search").fill("hundred")
    expect(view.locator(".rows .text")).to_have_text(["hundred"])
    lab.run("import tokwidget as tw")


def test_a_reopened_notebook_shows_each_view_as_it_was_left(lab):
    view = lab.show(ALL_VIEWS)
    copies = lab.output.locator(".jp-RenderedHTML")
    expect(copies).to_have_count(6)
    expect(lab.output.locator(".tokwidget")).to_have_count(6)
    expect(copies.filter(visible=True)).to_have_count(0)
    with lab.busy():
        for text in ("typed", "typed later"):
            view.get_by_role("textbox", name="Text").fill(text)
            view.get_by_role("textbox", name="Text").blur()
        expect(view.get_by_role("status")).to_contain_text("Waiting")
    expect(copies.first).to_contain_text("typed later")
    lab.reopen()
    expect(copies.filter(visible=True)).to_contain_text(
        [
            "typed later",
            "numbers-bpe",
            "french-bpe",
            "1 document",
            "Tokenizers compared",
            "vocabulary of 79",
        ]
    )
    expect(lab.output.get_by_text("model not found").first).to_be_attached()
    expect(lab.output.get_by_text("model not found").filter(visible=True)).to_have_count(0)


def test_the_static_copy_of_a_reloaded_notebook_drops_a_list_that_is_closed(lab):
    view = lab.show("tw.stats('numbers-bpe', ['Patient ' + str(77)])")
    view.locator(".corpus-link").last.click()
    expect(lab.output.locator(".tokwidget-copy")).to_contain_text("Patient 77")
    lab.reload()
    assert "Patient 77" in lab.path.read_text()
    view.get_by_role("button", name="Close").click()
    lab.page.evaluate("panel.context.save()")
    lab.wait_for("'Patient 77' in open('test.ipynb').read()", False)
    expect(view.get_by_role("status")).to_be_empty()


def test_a_cell_that_runs_again_disconnects_its_views_which_still_work(lab):
    lab.run("import ipywidgets; made = []")
    for _ in range(3):
        lab.cell("made.append(tw.VocabTable('numbers-bpe')); made[-1]")
    lab.run("box = ipywidgets.VBox([made[-1]])")
    lab.cell("pass")
    assert lab.value("[view.comm is not None for view in made]") == [False, False, True]
    assert lab.run("made[0].query = 'hundred'", "made[0].to_frame().text.tolist()") == ["hundred"]
    for code in ("made[0]", "made[0]", "ipywidgets.VBox([made[1]])"):
        view = lab.show(code)
        view.get_by_label("Search").fill("hundred")
        expect(view.locator(".rows .text")).to_have_text(["hundred"])
        view.get_by_label("Search").fill("")


def test_saved_widget_state_holds_the_latest_text_and_says_what_it_lacks(lab):
    toggle = "jupyterapp.commands.execute('@jupyter-widgets/jupyterlab-manager:saveWidgetState')"
    lab.page.evaluate(toggle)
    view = lab.show("view = tw.TokenView('numbers-bpe', 'one'); view")
    lab.run("view.text = 'two ten'")
    expect(view.locator(".counts")).to_contain_text("2 tokens")
    lab.reopen()
    lab.page.evaluate(toggle)
    expect(view.get_by_role("note")).to_contain_text("No kernel")
    expect(view.locator(".chip bdi")).to_have_text(["two", "ten"])
    expect(view.get_by_label("Special tokens")).to_be_disabled()


def test_a_displayed_stats_is_freed_and_its_view_goes_with_its_output(lab):
    view = lab.show("""
import gc, weakref
tok = tw.load("numbers-bpe")
shown = tw.stats(tok, ["one two"])
display(shown)
stats_left, tok_left = weakref.ref(shown), weakref.ref(tok)
del shown, tok
""")
    assert lab.run("gc.collect()", "stats_left() is None")
    view.locator(".corpus-link").last.click()
    view.locator(".corpus-list button").click()
    expect(view.get_by_role("textbox", name="Text")).to_have_text("one two")
    lab.cell("pass")
    lab.wait_for("[gc.collect(), tok_left() is None][1]", True)


def test_a_view_says_that_it_compiles_and_leaves_no_line_behind(lab):
    flag = lab.path.with_name("compiling")
    view = lab.show(f"""
import numba, os, time
from tokwidget.widgets.vocab import view as vocab_data

def search(*arguments, search=vocab_data.VocabData.search, **options):
    kernel = lambda: 0
    kernel.__module__ = "tokwidget.kernels"
    numba.njit(kernel)()
    while os.path.exists({str(flag)!r}):
        time.sleep(0.05)
    return search(*arguments, **options)

vocab_data.VocabData.search, usual = search, vocab_data.VocabData.search
display(tw.VocabTable("numbers-bpe"))
vocab_data.VocabData.search = usual
""")
    expect(lab.output.locator(".jp-OutputArea-child")).to_have_count(3)
    expect(lab.output).not_to_contain_text(re.compile("compiling", re.IGNORECASE))
    flag.touch()
    view.get_by_label("Search").fill("hundred")
    expect(view.get_by_role("status")).to_contain_text("Compiling")
    flag.unlink()
    expect(view.get_by_role("status")).to_be_empty()


def test_a_view_inside_a_container_draws_and_gets_its_snapshot(lab):
    view = lab.show(
        "import ipywidgets; view = tw.VocabTable('numbers-bpe'); ipywidgets.VBox([view])"
    )
    expect(view.locator(".tally")).to_have_text("79 tokens")
    lab.wait_for("'rows' in view._held", True)


def test_a_note_keeps_the_spaces_that_it_quotes(lab):
    source = str(hub("HuggingFaceTB/SmolLM2-135M-Instruct"))
    output = lab.cell(f"display(tw.TokenView({source!r}, 'a'), tw.stats({source!r}, ['a']))")
    output.locator(".tokwidget").get_by_text("on this tokenizer").click()

    def shown_notes(count):
        views = output.locator(".tokwidget, .jp-RenderedHTML")
        notes = views.get_by_text("gives other ids for some texts").filter(visible=True)
        expect(notes).to_have_count(count)
        return notes.all_inner_texts()

    assert all("'a  1'" in note for note in shown_notes(2))
    lab.reopen()
    output.get_by_text("1 tokenizer note").click()
    assert all("'a  1'" in note for note in shown_notes(2))


def test_the_compile_notice_is_off_stderr_and_goes_when_the_work_is_done(lab):
    flag = lab.path.with_name("working")
    flag.touch()
    code = f"""
import numba, os, time, tokwidget.kernels.compiling
kernel = lambda: 0
kernel.__module__ = "tokwidget.kernels"
numba.njit(kernel)()
while os.path.exists({str(flag)!r}):
    time.sleep(0.05)
"""
    lab.cell("pass")
    lab.output.evaluate("""area => {
      window.seen = new Set();
      const note = () => area.querySelectorAll("[data-mime-type]").forEach(
        (output) => seen.add(`${output.dataset.mimeType} ${output.textContent.slice(0, 9)}`));
      new MutationObserver(note).observe(area, { childList: true, subtree: true });
    }""")
    lab.start_cell(code)
    try:
        lab.page.wait_for_function("seen.has('text/html Compiling')")
        expect(lab.output).not_to_contain_text("Compiling")
    finally:
        flag.unlink()
    assert lab.value("1") == 1
    assert not any("stderr" in output for output in lab.page.evaluate("[...seen]"))


def test_a_warning_shows_once_and_as_the_filters_say(lab):
    measure = "stats = tw.stats('numbers-bpe', ['one'] + [None] * {})"
    for count, shown in [(1, ""), (2, "; stats")]:
        output = lab.cell(measure.format(count) + shown)
        expect(output.locator(".tokwidget .sentence")).to_have_count(count - 1)
        expect(output.get_by_text("are missing").filter(visible=True)).to_have_count(1)
        expect(output.locator("[data-mime-type*=stderr]")).to_have_count(0)
    output = lab.cell(f"""
import warnings
with warnings.catch_warnings(record=True) as caught:
    {measure.format(3)}
len(caught)""")
    expect(output.locator(".jp-OutputArea-output")).to_have_text(["1"])
