import re

import pandas as pd
import pytest

import tokwidget as tw

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")


def tab(view, name):
    view.get_by_role("tab", name=name, exact=True).click()


def editor(view):
    return view.get_by_role("textbox", name="Text").filter(visible=True)


def click_a_token_and_find_it(view, name, text):
    row = view.locator(".row", has_text=name).filter(visible=True)
    row.locator(".token", has_text=re.compile(f"^{text}$")).first.click()
    id = tw.load(name).token_to_id(text)
    view.get_by_role("button", name=f"Show id {id} in").click()
    expect(view.get_by_label("Vocabulary of")).to_have_value(name)
    expect(view.locator(".rows [aria-selected=true] .text")).to_have_text(text)


def test_the_first_screen_works_and_each_tab_has_a_name_of_its_own(open_saved):
    view = open_saved(tw.Explorer(), documents=True)
    expect(view.get_by_role("tab")).to_have_text(
        ["Compare", "Vocabulary", "Corpus", "Tokens", "Configs", "Overlap"]
    )
    expect(view).to_contain_text("switched off")
    expect(view.locator(".row:has(:checked)")).to_contain_text(["numbers-bpe", "french-bpe"])
    expect(view.locator(".row-list")).not_to_contain_text(re.compile("lost|no id"))
    view.get_by_label("Example text for").select_option("french-bpe")
    expect(editor(view)).to_contain_text("Waouf")
    click_a_token_and_find_it(view, "french-bpe", "veut")
    tab(view, "Corpus")
    expect(view).to_contain_text("model-written")
    expect(view.get_by_label("Corpus for")).to_have_value("french-bpe")
    view.get_by_label("Corpus for").select_option("gujarati-tts")
    view.locator(".corpus-summary .corpus-link").last.click()
    view.locator(".corpus-list button").first.click()
    expect(view.locator(".corpus-comparison .row")).to_contain_text(["gujarati-tts"])
    expect(view.locator(".loss").filter(visible=True)).to_have_count(0)
    tab(view, "Compare")
    expect(view.locator(".row:has(:checked)").filter(visible=True)).to_contain_text(["gujarati"])
    expect(view.get_by_role("status").first).to_be_empty()


def test_documents_and_tokens_link_the_tabs(lab):
    view = lab.show("explorer = tw.Explorer(['french-bpe', 'numbers-bpe'], ['ten one']); explorer")
    tab(view, "Corpus")
    view.locator(".corpus-link").last.click()
    view.locator(".corpus-list button").click()
    click_a_token_and_find_it(view, "numbers-bpe", "ten")
    lab.wait_for("explorer._tab", "Vocabulary")
    expect(view.get_by_role("columnheader", name="count")).to_be_visible()
    lab.wait_for("'ten one' in str(explorer.get_state())", False)

    tab(view, "Compare")
    expect(editor(view)).to_have_text("ten one")
    editor(view).fill("vous")
    click_a_token_and_find_it(view, "french-bpe", "ou")
    tab(view, "Corpus")
    view.locator(".corpus-list button").click()
    tab(view, "Compare")
    expect(editor(view)).to_have_text("ten one")
    lab.wait_for(
        "[explorer._compared['text'], 'vous' in str(explorer._state())]", ["ten one", False]
    )
    view.get_by_role("button", name="Back to your text").click()
    expect(editor(view)).to_have_text("vous")
    lab.run("explorer.close()")
    expect(lab.output.locator(".tokwidget")).to_have_count(0)


def test_a_conversation_opens_as_a_chat_in_the_compare_tab(open_saved):
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }} fin {% endfor %}"
    tok = tw.edit("french-bpe", chat_template=template)
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello there"}]
    view = open_saved(tw.Explorer([tok], pd.DataFrame({"messages": [chat]})), documents=True)
    tab(view, "Corpus")
    view.locator(".corpus-summary .corpus-link").last.click()
    view.locator(".corpus-list button").click()
    tab(view, "Compare")
    expect(editor(view)).to_contain_text("Hello there")
    expect(view.locator(".row").filter(visible=True)).to_contain_text(
        f"{len(tok.chat(chat, add_generation_prompt=False).ids)} tokens"
    )
