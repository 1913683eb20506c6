"""The editor has one layout for its text and its marks."""

import re

import pandas as pd
import pytest

import tokwidget as tw
from resources import hub, shared

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

# Scrolls to the end, and gives the middle of a character, found by the text alone. `back` counts
# UTF-16 units from the end, without line breaks.
POINT_AT = """async (editor, back) => {
  const scroller = editor.parentElement;
  for (let frame = 0; frame < 3; frame++) {
    scroller.scrollTop = scroller.scrollHeight;
    await new Promise(requestAnimationFrame);
  }
  const walker = document.createTreeWalker(editor, NodeFilter.SHOW_TEXT);
  for (let node = walker.lastChild(); ; back -= node.length, node = walker.previousNode())
    if (back <= node.length) {
      const range = new Range();
      range.setStart(node, node.length - back);
      range.setEnd(node, node.length - back + 1);
      const { x, y, width, height } = [...range.getClientRects()].at(-1);
      return [x + width / 2, y + height / 2];
    }
}"""


@pytest.fixture(scope="module")
def gpt2():
    return str(hub("openai-community/gpt2"))


def editor(view):
    return view.get_by_role("textbox", name="Text")


@pytest.mark.parametrize("language", ["English", "Arabic", "Hindi", "Thai", "Chinese"])
def test_a_click_on_a_word_selects_it_at_every_width(open_saved, gpt2, language):
    articles = pd.read_csv(shared("corpora/udhr.csv"))
    paragraphs = articles.loc[articles["language"].str.contains(language), "text"]
    text = "\n".join(paragraphs)[:2500].strip()
    letters = [match.start() for match in re.finditer(r"[^\W\d]", text)][-60:]
    view = open_saved(tw.TokenView(gpt2, text))
    expect(view.locator(".editor .token").first).to_be_attached()
    for step, width in enumerate(range(560, 1140, 142)):
        view.page.set_viewport_size({"width": width, "height": 900})
        position = letters[step * 17 % len(letters)]
        back = len(text[position:].replace("\n", ""))
        view.page.mouse.click(*editor(view).evaluate(POINT_AT, back))
        selected = view.locator(".editor .selected").text_content()
        tip = view.get_by_role("tooltip").text_content()
        start = min(int(start) for start in re.findall(r"span (\d+)", tip))
        assert start <= position < start + len(selected), width
        assert text[start : start + len(selected)] == selected, width


def test_undo_takes_back_a_word_however_slowly_it_was_typed(lab):
    view = lab.show("view = tw.TokenView('numbers-bpe', ''); view")
    editor(view).press_sequentially("one two thr")
    lab.wait_for("view.text", "one two thr")
    editor(view).press_sequentially("ee", delay=600)
    for key, text in [("z", "one two"), ("z", "one"), ("y", "one two")]:
        editor(view).press(f"Control+{key}")
        lab.wait_for("view.text", text)


def test_typing_in_a_long_text_draws_the_tokens_and_then_counts_them_all(lab):
    view = lab.show("view = tw.TokenView('protein-wordpiece', 'M K\\n' * 3000 + 'M'); view")
    editor(view).press("Control+End")
    expect(view.locator(".text-remark")).to_contain_text("–12,001 of 12,001")
    # Notes what a draft draws, before the whole text is read again.
    view.locator(".single-pane").evaluate("""pane => {
      const texts = (query) => Array.from(pane.querySelectorAll(query), (e) => e.textContent);
      window.drafted = null;
      new MutationObserver(() => {
        if (pane.matches(".drafted"))
          window.drafted ??= [texts(".editor .token").at(-1), texts(".chip.inserted bdi")];
      }).observe(pane, { attributeFilter: ["class"] });
    }""")
    # On a loaded machine the pause may be over before a draft is answered.
    for typed in range(1, 30):
        editor(view).press("K")
        expect(view.locator(".counts")).to_contain_text(f"{typed + 1} unknown")
        if drafted := lab.page.evaluate("window.drafted"):
            break
    assert drafted == ["M" + "K" * typed, ["|"]]
    expect(view.locator(".counts")).to_contain_text("6,003 tokens")
    expect(view.locator(".drafted")).to_have_count(0)
    expect(view.locator(".chip.unknown")).to_be_in_viewport()


def test_a_saved_page_opens_at_the_place_in_sight_and_holds_the_text_around_it(
    lab, open_saved, gpt2, tmp_path
):
    words = "' '.join(f'word{number}' for number in range(1200))"
    view = lab.show(f"view = tw.TokenView({gpt2!r}, {words}); view")
    lab.run("start = view.text.index('word1000'); view.selection = (start, start + 4)")
    expect(view.locator(".editor .selected")).to_be_in_viewport()
    expect(view.locator(".chip.selected")).to_be_in_viewport()
    # The chips follow the editor once their tokens have come, and Python hears of it after that.
    lab.wait_for("start - (view._pane_top or 0) < 500", True)
    lab.run(f"view.to_html({str(tmp_path / 'live.html')!r})")
    page = open_saved(tw.TokenView("french-bpe")).page
    page.goto((tmp_path / "live.html").as_uri())
    saved = page.locator(".tokwidget")
    expect(saved.locator(".editor .selected")).to_be_in_viewport()
    expect(saved.locator(".chip.selected")).to_be_in_viewport()
    expect(saved.locator(".steps")).to_contain_text("BPE merges")
    expect(saved.locator(".text-remark")).to_contain_text("need a running kernel")

    saved.locator(".cm-scroller").evaluate("scroller => scroller.scrollTop = 0")
    expect(saved.locator(".text-remark")).to_contain_text("characters 0–")
    saved.locator(".editor .token").first.click()
    expect(saved.locator(".steps")).to_contain_text("was not saved")
    expect(saved.locator(".steps")).not_to_contain_text("BPE merges")
    page.keyboard.press("Escape")
    expect(saved.locator(".steps")).to_have_count(0)
    expect(saved.get_by_role("status")).to_be_empty()
    expect(saved.locator(".waiting")).to_have_count(0)


def test_undo_brings_back_a_deleted_word_and_no_key_adds_text_unasked(lab):
    view = lab.show("view = tw.TokenView('numbers-bpe', ''); view")
    editor(view).press_sequentially("one two six")
    lab.page.evaluate("navigator.clipboard.writeText('ten')")
    steps = [
        (["Control+v", "s", "Control+z"], "one two sixten"),
        (["Control+z"], "one two six"),
        (["Backspace"] * 3, "one two "),
        (["Control+z"], "one two six"),
        (["Control+y"], "one two "),
        (["Shift+Enter", "Control+Enter", "Alt+Enter", "Control+i"], "one two \t"),
    ]
    for keys, text in steps:
        for key in keys:
            editor(view).press(key)
        lab.wait_for("view.text", text)


def test_the_end_of_a_long_chinese_paragraph_can_be_reached_and_typed_in(lab):
    view = lab.show("view = tw.TokenView('french-bpe', '人人生而自由，一律平等。' * 1800); view")
    editor(view).press("Control+End")
    lab.page.keyboard.type(" Waouf")
    expect(view.locator(".text-remark")).to_contain_text("–21,606 of 21,606")
    expect(view.locator(".editor .token", has_text="Waouf")).to_be_in_viewport()
    lab.wait_for("view.text[-7:]", "。 Waouf")


def test_a_text_of_many_small_tokens_has_only_those_near_the_place_in_sight_drawn(lab):
    view = lab.show("view = tw.TokenView('french-bpe', 'Waouf' + '人' * 2900); view")
    editor(view).press("Control+End")
    lab.page.keyboard.type(" je")
    for place in (".editor .token", ".chip"):
        expect(view.locator(place, has_text="je")).to_be_in_viewport()
        assert view.locator(place).count() < 1000
    chips = view.locator(".chips")
    for _ in range(40):
        chips.evaluate("""async pane => {
          pane.scrollTop = 0;
          for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
        }""")
    expect(chips.locator(".chip").first).to_contain_text("Waouf")
