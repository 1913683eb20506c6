import re

import pytest
import regex

from resources import hub

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

SCRIPTS = "हिंदी कुत्ता નમસ્તે สวัสดี 你好 👩‍👩‍👧\nاشتريت iPhone 15 من المتجر\n\tx  = 1"
HOSTILE = "<script>window.hacked = 1</script><s>x</s><img src=x onerror='window.hacked = 1'>"
OUTLINED = "span[style*='outline']"


def show(lab, source, text):
    return lab.show(f"view = tw.TokenView({source!r}, {text!r}); view")


def editor(view):
    return view.get_by_role("textbox", name="Text")


def ids(view):
    return view.locator(".chip small")


def paste(view, text):
    view.page.evaluate("text => navigator.clipboard.writeText(text)", text)
    editor(view).press("Control+v")


@pytest.fixture
def gpt2():
    return str(hub("openai-community/gpt2"))


def test_typing_draws_tokens_and_reaches_python(lab):
    view = show(lab, "numbers-bpe", "")
    editor(view).press_sequentially("twenty-one Two")
    expect(ids(view)).to_have_text(["55", "0", "49", "0", "17", "11"])
    lab.wait_for("view.encoding.ids", [55, 0, 49, 0, 17, 11])


def test_caret_undo_and_line_breaks_survive_replies(lab):
    view = show(lab, "numbers-bpe", "one ten")
    for key in ["Home", *["ArrowRight"] * 4]:
        editor(view).press(key)
    lab.page.keyboard.type("si")
    lab.wait_for("view.text", "one siten")
    lab.page.keyboard.type("x")
    lab.wait_for("view.text", "one sixten")
    lab.page.keyboard.press("Control+z")
    lab.wait_for("view.text", "one ten")
    lab.page.keyboard.press("Enter")
    lab.wait_for("view.text", "one \nten")


def test_composition_survives_replies(lab):
    view = show(lab, "numbers-bpe", "")
    editor(view).focus()
    keyboard = lab.page.context.new_cdp_session(lab.page)
    keyboard.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    lab.wait_for("view.text", "ni")
    keyboard.send("Input.insertText", {"text": "你"})
    lab.wait_for("view.text", "你")


def test_a_busy_kernel_is_shown_and_the_last_text_wins(lab):
    view = show(lab, "protein-wordpiece", "")
    lab.page.evaluate("""() => void panel.sessionContext.session.kernel.requestExecute(
        { code: "import time; time.sleep(3)" })""")
    editor(view).press_sequentially("M K T", delay=100)
    expect(view.get_by_role("status")).to_contain_text("Waiting for the kernel")
    expect(ids(view)).to_have_text(["25", "17", "2", "6", "24"])
    expect(view.get_by_role("status")).to_be_empty()
    expect(editor(view)).to_have_text("M K T")


def test_hover_links_text_and_chips_after_an_emoji(lab, gpt2):
    view = show(lab, gpt2, "🙂 the cat")
    view.locator(".editor .token", has_text="cat").hover()
    expect(view.get_by_role("tooltip")).to_have_text(re.compile("id 3797.*Ġcat.*span 5–9"))
    expect(view.locator(".chip.hovered small")).to_have_text("3797")


def test_a_click_selects_and_shows_the_merge_tree(lab, gpt2):
    view = show(lab, gpt2, "🙂 the cat")
    view.locator(".editor .token", has_text="the").click()
    lab.wait_for("view.selection", [1, 5])
    expect(view.locator(".steps td", has_text="#")).to_have_text(["·t#0", "he#2", "·the#6"])
    view.get_by_role("button", name="Close").click()
    lab.wait_for("view.selection", None)
    expect(view.locator(".steps")).to_have_count(0)


def test_traits_set_in_python_reach_the_page(lab):
    view = show(lab, "protein-wordpiece", "M")
    lab.run("view.text = 'M MKVLA'; view.selection = (2, 7)")
    expect(editor(view)).to_have_text("M MKVLA")
    expect(view.locator(".editor .selected")).to_have_text("MKVLA")
    expect(view.locator(".findings")).to_contain_text("##K")
    expect(view.locator(".steps")).to_contain_text("no entry")


def test_link_and_interact(lab):
    view = lab.show("""
import ipywidgets
view, box = tw.TokenView("protein-wordpiece", "M"), ipywidgets.Text()
ipywidgets.link((view, "text"), (box, "value"))
display(view, box)
ipywidgets.interact(lambda text: print("length", len(text)), text=box);
""")
    editor(view).fill("M K")
    expect(lab.output).to_contain_text("length 3")
    lab.output.locator(".widget-text input").first.fill("T")
    expect(ids(view)).to_have_text(["25", "6", "24"])


def test_the_keyboard_moves_and_selects_and_jupyterlab_takes_no_keys(lab):
    view = show(lab, "protein-wordpiece", "M K T")
    cells = lab.page.locator(".jp-Notebook .jp-Cell").count()
    editor(view).focus()
    for key in ["Tab", "a", "b", "m", "Home", "ArrowRight", "ArrowRight", "Enter"]:
        lab.page.keyboard.press(key)
    lab.wait_for("view.selection", [2, 3])
    expect(view.get_by_role("tooltip")).to_contain_text("id 2")
    lab.page.keyboard.press("Escape")
    lab.wait_for("view.selection", None)
    expect(lab.page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(cells)


def test_special_tokens_switch_and_copy(lab):
    view = show(lab, "protein-wordpiece", "M K T")
    view.get_by_label("Special tokens").uncheck()
    expect(ids(view)).to_have_text(["17", "2", "6"])
    view.get_by_role("button", name="Copy ids").click()
    expect(view.get_by_role("button", name="Copied")).to_be_visible()
    assert lab.page.evaluate("navigator.clipboard.readText()") == "[17, 2, 6]"
    lab.wait_for("view.encoding.ids", [17, 2, 6])


def test_fates_differ_by_more_than_colour(lab):
    view = show(lab, str(hub("google-bert/bert-base-uncased")), "Big café ☃")
    lines = {
        "changed": ("B", "underline", "dotted"),
        "dropped": ("é", "line-through", "solid"),
        "unknown": ("☃", "underline", "wavy"),
    }
    for fate, (text, line, style) in lines.items():
        mark = view.locator(f".editor .token .{fate}")
        expect(mark).to_have_text(text)
        expect(mark).to_have_css("text-decoration-line", line)
        expect(mark).to_have_css("text-decoration-style", style)
    expect(view.locator(".chip.inserted").first).to_have_css("outline-style", "dashed")
    expect(view.locator(".counts")).to_contain_text("2 characters lost: 1 unknown, 1 dropped")


def test_colours_leave_shaping_and_order_as_in_plain_text(lab, gpt2):
    view = show(lab, gpt2, SCRIPTS)
    expect(view.locator(".editor .several").first).to_be_attached()
    # Where each grapheme starts, in the coloured copy and in the same text without any spans.
    coloured, plain = editor(view).evaluate("""copy => {
      const places = () => {
        const walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT), found = [];
        while (walker.nextNode())
          for (const { index, segment } of new Intl.Segmenter().segment(walker.currentNode.data)) {
            const range = new Range();
            range.setStart(walker.currentNode, index);
            range.setEnd(walker.currentNode, index + segment.length);
            if (segment.trim()) found.push([segment, range.getBoundingClientRect().left]);
          }
        return found;
      };
      const coloured = places();
      for (const line of copy.children) line.textContent = line.textContent;
      return [coloured, places()];
    }""")
    assert [grapheme for grapheme, _ in coloured] == [grapheme for grapheme, _ in plain]
    assert [left for _, left in coloured] == pytest.approx([left for _, left in plain], abs=1)
    expect(view.locator(".chips")).to_contain_text("E0A4")
    expect(view.locator(".chips")).not_to_contain_text(re.compile("[à�]"))


@pytest.mark.parametrize("text", ["", "a\n", "a\n\nb", "a\rb\r\n", SCRIPTS * 3], ids=len)
def test_the_marks_cover_the_text_after_edits(lab, gpt2, text):
    view = show(lab, gpt2, text)
    for key in ["Control+End", "x", "Enter", "Control+Home", "Delete", "Control+End", "Enter"]:
        editor(view).press(key)
    edited = regex.sub(r"^\X", "", f"{text}x\n\n")
    lab.wait_for("view.text", edited)
    expect(view.locator("[aria-busy=true]")).to_have_count(0)
    marked = view.locator(".editor .token").all_text_contents()
    assert "".join(marked) == edited.replace("\n", "")
    expect(view.locator(".editor .token .line-break")).to_have_count(edited.count("\n"))


def test_an_edit_keeps_carriage_returns(lab, gpt2):
    view = show(lab, gpt2, "a\r\nb\r\nc")
    editor(view).press("Control+End")
    lab.page.keyboard.type("d")
    lab.wait_for("view.text", "a\r\nb\r\ncd")
    for key in ["ArrowUp", "End", "x", "Delete"]:
        lab.page.keyboard.press(key)
    lab.wait_for("view.text", "a\r\nbxcd")
    lab.run("view.text = 'a\\rb'")
    expect(view.locator(".editor .return")).to_have_count(1)
    for key in ["Control+End", "c"]:
        lab.page.keyboard.press(key)
    lab.wait_for("view.text", "a\rbc")


def test_hostile_text_and_names_stay_text(lab, gpt2):
    view = lab.show(f"tw.TokenView(tw.load({gpt2!r}, name={HOSTILE!r}), {HOSTILE!r})")
    view.locator(".chip").nth(1).click()
    expect(view.locator(".steps")).to_contain_text(HOSTILE)
    expect(view.locator(".editor")).to_have_text(HOSTILE)
    expect(view.locator("script, s, img")).to_have_count(0)
    assert lab.page.evaluate("window.hacked") is None


def test_a_long_text_is_counted_whole_and_drawn_where_it_is_scrolled(lab, gpt2):
    view = show(lab, gpt2, "")
    paste(view, "one two\n" * 2500 + "finish")
    expect(view.locator(".counts")).to_contain_text("7,502 tokens")
    view.locator(".cm-scroller").evaluate("editor => editor.scrollTop = editor.scrollHeight")
    expect(view.locator(".editor .token").last).to_have_text("ish")
    assert view.locator(".editor .token").count() < 1500
    lab.wait_for("len(view.text)", 20_006)
    lab.run("view.selection = (8000, 8003)")
    expect(view.locator(".editor .selected")).to_be_in_viewport()
    shown_again = lab.show("view.selection = (16000, 16003); view")
    expect(shown_again.locator(".chip.selected")).to_be_in_viewport()


def test_a_text_over_the_limit_is_refused_in_the_view(lab):
    view = show(lab, "protein-wordpiece", "M")
    paste(view, "M " * 100_001)
    expect(view.get_by_role("status")).to_contain_text("at most 200,000 characters")
    view.get_by_role("button", name="Copy ids").click()
    expect(view.get_by_role("button", name="Too long to copy")).to_be_visible()
    editor(view).press("Control+a")
    lab.page.keyboard.type("K")
    expect(ids(view)).to_have_text(["25", "2", "24"])
    expect(view.get_by_role("status")).to_be_empty()


def test_a_chat_shades_the_overhead(lab):
    source = str(hub("HuggingFaceTB/SmolLM2-135M-Instruct"))
    view = lab.show(f"tw.TokenView({source!r}, messages=[dict(role='user', content='Hi')])")
    expect(view.locator(".counts")).to_contain_text("31 tokens")
    expect(view.locator(".chip.overhead")).to_have_count(30)
    expect(view.locator(".editor .token:not(.overhead)")).to_have_text("Hi")


def test_close_removes_the_view(lab):
    view = show(lab, "french-bpe", "zut")
    lab.run("view.close()")
    expect(view).to_have_count(0)


def test_controls_end_as_they_were_left_after_a_busy_kernel_and_a_tooltip_goes_on_a_scroll(lab):
    view = show(lab, "protein-wordpiece", "M K " * 300)
    view.locator(".chip").nth(3).hover()
    expect(view.get_by_role("tooltip")).to_contain_text("span 4–5")
    view.locator(".chips").evaluate("pane => pane.scrollTop = 100")
    expect(view.get_by_role("tooltip").filter(has_text="span 4–5")).to_be_hidden()
    with lab.busy():
        view.get_by_label("Special tokens").dblclick()
        view.get_by_label("Special tokens").uncheck()
        view.get_by_role("button", name="Copy ids").dblclick()
    expect(view.locator(".counts b")).to_have_text("600 tokens")
    lab.page.wait_for_function(
        "navigator.clipboard.readText().then((ids) => ids.startsWith('[17, 2,'))"
    )


def test_the_clicked_words_findings_come_first(lab):
    view = show(lab, str(hub("google-bert/bert-base-uncased")), "a🐕 b🐕 Café कुत्ता")
    view.locator(".editor .token").last.click()
    expect(view.locator(".steps .findings > div > div")).to_have_text([re.compile("कुत्ता")])
    expect(view.locator(".findings details")).to_contain_text("a🐕")


def test_the_clicked_tokens_stand_out_in_the_stages_and_the_tree(lab, gpt2):
    view = show(lab, gpt2, "a कुत्ता")
    view.locator(".editor .token", has_text="त्ता").click()
    expect(view.locator(".chip.selected")).to_have_count(7)
    expect(view.locator(".steps td[style*='outline']")).to_have_count(7)
    expect(view.locator(".steps tr", has_text="Source").locator(OUTLINED)).to_have_text("त्ता")
    expect(view.locator(".steps tr", has_text="BPE model").locator(OUTLINED)).to_have_count(7)
    view.locator(".chip.selected").nth(1).click()
    expect(view.locator(".steps td[style*='outline']")).to_have_text(["A4"])
    view.locator(".steps .title").click()
    lab.page.keyboard.press("Escape")
    expect(view.locator(".steps")).to_have_count(0)


def test_a_bos_is_doubled_only_while_special_tokens_are_added(lab):
    view = show(lab, str(hub("google-bert/bert-base-uncased")), "[CLS] hi")
    expect(view.locator(".findings")).to_contain_text("Doubled BOS")
    view.get_by_label("Special tokens").uncheck()
    expect(view.locator(".findings")).not_to_contain_text("Doubled BOS")


def test_given_ids_show_their_values_on_hover_and_in_a_legend(lab, gpt2):
    view = lab.show(f"tw.TokenView({gpt2!r}, ids=[83, 258, 3797], values=[-4.0, None, 2.0])")
    expect(view.locator(".editor .token")).to_have_text(["t", "he", " cat"])
    expect(view.locator(".legend")).to_have_text("Value -4-2012")
    view.locator(".editor .token").first.hover()
    expect(view.get_by_role("tooltip")).to_contain_text(re.compile("id 83.*value -4"))
    colour = view.locator(".legend span[style*=background]").first.evaluate(
        "chip => getComputedStyle(chip).backgroundColor"
    )
    expect(view.locator(".editor .token").first).to_have_css(
        "background-image", re.compile(re.escape(colour))
    )
    editor(view).press_sequentially("x")
    expect(editor(view)).to_have_text("the cat")
    expect(view.locator(".text-remark")).to_contain_text("read-only")


def test_a_chat_opens_at_its_cut_with_the_mask_and_the_notes(lab):
    source = str(hub("HuggingFaceTB/SmolLM2-135M-Instruct"))
    view = lab.show(f"""
messages = [dict(role="user", content="go\\n" * 1500), dict(role="assistant", content="a b c d")]
length = len(tw.load({source!r}).chat(messages, add_generation_prompt=False).ids)
options = dict(add_generation_prompt=False, truncation=True, max_length=length - 4, colour="red")
tw.TokenView({source!r}, messages=messages, chat=options)""")
    expect(view.locator(".editor .assistant")).to_have_text(["a", " b", " c", " d", "<|im_end|>"])
    expect(view.locator(".editor .cut-edge")).to_have_text(" c")
    expect(view.locator(".editor .cut-edge")).to_be_in_viewport()
    expect(view.locator(".row-remarks")).to_contain_text("4 tokens, with 3 of the assistant's 5")
    expect(view.locator(".chat-note")).to_contain_text("colour")
    expect(view.locator(".text-remark")).to_contain_text("A chat is read-only")


def test_a_token_without_characters_is_explained_until_the_text_changes(lab):
    view = show(lab, "protein-wordpiece", "M K")
    view.locator(".chip.inserted").last.click()
    expect(view.locator(".steps")).to_contain_text("post-processor adds it")
    expect(view.locator(".chip.selected")).to_have_text("|24")
    editor(view).press("Control+End")
    lab.page.keyboard.type(" T")
    expect(ids(view)).to_have_count(5)
    expect(view.locator(".steps, .chip.selected")).to_have_count(0)


def test_an_explanation_comes_into_sight_in_the_colours_of_the_chips(lab):
    view = show(lab, "french-bpe", "Waouf je suis sortirjeveut " * 40)
    size = lab.page.viewport_size
    lab.page.set_viewport_size({**size, "height": 700})
    try:
        chip = view.locator(".chip", has_text="sortir").nth(1)
        chip.click()
        outlined = view.locator(".steps .token[style*=outline]")
        expect(outlined).to_have_count(2)
        expect(outlined.last).to_be_in_viewport(ratio=1)
    finally:
        lab.page.set_viewport_size(size)
    colour = chip.evaluate("chip => getComputedStyle(chip).backgroundColor")
    for token in outlined.all():
        expect(token).to_have_css("background-color", colour)


def test_a_chat_opens_at_its_first_answer(lab):
    view = lab.show("""
template = "{{ 'Grrr\\n' * 200 }}"
template += "{% for m in messages %}{{ m.role[0] }} {{ m.content }} .{% endfor %}"
messages = [dict(role="user", content="je"), dict(role="assistant", content="Waouf")]
tw.TokenView("french-bpe", messages=messages, chat=dict(chat_template=template))""")
    for place in (".editor", ".chips"):
        expect(view.locator(f"{place} .assistant").first).to_be_in_viewport()
