import re

import pytest

from resources import hub, shared

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def show(lab):
    def show(text):
        sources = {
            "gpt2": str(hub("openai-community/gpt2")),
            "bert": str(hub("google-bert/bert-base-uncased")),
        }
        lab.run(f"if 'two' not in dir(): two = {{k: tw.load(v) for k, v in {sources!r}.items()}}")
        return lab.show(f"view = tw.CompareView(two, {text!r}); view")

    return show


def row(view, name):
    return view.locator(f".row[data-name='{name}']")


def test_hover_and_selection_link_rows_by_source_position(lab, show):
    view = show("")
    view.get_by_role("textbox").fill("🙂 a doormat")
    row(view, "gpt2").locator(".token", has_text="orm").hover()
    expect(row(view, "bert").locator(".hovered")).to_have_text(["door", "mat"])
    expect(view.get_by_role("tooltip")).to_contain_text("span 6–9")
    row(view, "bert").locator(".token", has_text="door").click()
    lab.wait_for("view.selection", [4, 8])
    expect(view.locator(".steps")).to_contain_text("WordPiece takes the longest entry")
    expect(row(view, "gpt2").locator(".selected")).to_have_text([" do", "orm"])


def test_only_disputed_cuts_are_marked_and_switching_off_ends_the_dispute(show):
    view = show("the cat doormat")
    expect(row(view, "gpt2").locator(".disputed")).to_have_text(["orm", "at"])
    expect(row(view, "bert").locator(".disputed")).to_have_text(["mat"])
    row(view, "bert").get_by_role("checkbox").uncheck()
    expect(view.locator(".row .disputed")).to_have_count(0)
    expect(row(view, "bert").locator(".token")).to_have_count(0)


def test_rows_scroll_together(show):
    view = show("".join(f"line {number}\n" for number in range(150)))
    target = row(view, "gpt2").locator(".token", has_text="12").first
    expect(row(view, "bert").locator(".token", has_text="12")).not_to_be_in_viewport()
    target.evaluate("token => token.closest('.pane').scrollTop = token.offsetTop - 40")
    expect(row(view, "bert").locator(".token", has_text="12")).to_be_in_viewport()


def test_a_tokenizer_that_loses_text_is_never_the_best(show):
    view = show("નમસ્તે")
    expect(row(view, "bert").locator(".counts")).to_have_text("3 tokens6 characters lost")
    expect(row(view, "gpt2").locator(".counts")).to_have_text("18 tokensonly one without loss")


def test_a_failing_tokenizer_leaves_the_others(lab):
    sources = [str(shared("tokenizers/small/labse-cut-vocab.json")), "french-bpe"]
    view = lab.show(f"tw.CompareView({sources!r}, 'zut ☃')")
    expect(view.locator(".row").first).to_contain_text("unknown token")
    expect(row(view, "french-bpe").locator(".token").first).to_be_visible()


def test_configs_mark_differences_and_open_from_the_keyboard(lab):
    view = lab.show("tw.CompareView(['french-bpe', 'numbers-bpe', 'protein-wordpiece'])")
    view.get_by_role("tab", name="Tokens").press("ArrowRight")
    model = view.locator(".configs tr", has=lab.page.locator("th", has_text="Model"))
    expect(model.locator(".component > mark")).to_have_text(["BPE", "BPE", "WordPiece"])
    view.get_by_role("tab", name="Tokens").click()
    row(view, "protein-wordpiece").get_by_role("checkbox").uncheck()
    expect(model.locator(".component > bdi")).to_have_text(["BPE", "BPE"])


def test_overlap_clicks_through_to_tokens_by_script(lab):
    sources = {
        "gpt2": str(hub("openai-community/gpt2")),
        "roberta": str(hub("FacebookAI/roberta-base")),
    }
    view = lab.show(f"tw.CompareView({sources!r}, 'a')")
    view.get_by_role("tab", name="Overlap").click()
    view.locator(".matrix button").first.click()
    totals = view.locator(".scripts tr", has_text="All scripts").get_by_role("button")
    expect(totals).to_have_text(["0", "50,257", "8"])
    view.locator(".scripts tr", has_text="Latin").get_by_role("button").last.click()
    expect(view.locator(".listing")).to_contain_text(re.compile("only in roberta.*<s>.*<mask>"))


def test_chats_are_priced_per_template_and_linked_by_content(lab):
    sources = {
        "smol": str(hub("HuggingFaceTB/SmolLM2-135M-Instruct")),
        "qwen": str(shared("tokenizers/qwen3")),
    }
    messages = [{"role": "user", "content": "Hi"}]
    view = lab.show(f"view = tw.CompareView({sources!r}, messages={messages!r}); view")
    expect(row(view, "smol").locator(".counts")).to_have_text("31 tokens30 template")
    expect(row(view, "qwen").locator(".counts")).to_have_text("9 tokensfewest8 template")
    row(view, "smol").locator(".token:not(.overhead)").click()
    expect(row(view, "qwen").locator(".selected")).to_have_text("Hi")
    lab.wait_for("view.selection", [0, 2])
