import importlib.util
import re

import pytest

import tokwidget as tw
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
    expect(row(view, "gpt2").locator(".counts")).to_have_text("18 tokensno loss")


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
    expect(row(view, "smol").locator(".counts")).to_have_text("31 tokens1 other content30 template")
    expect(row(view, "qwen").locator(".counts")).to_have_text(
        "9 tokensfewest1 other content8 template"
    )
    row(view, "smol").locator(".token:not(.overhead)").click()
    expect(row(view, "qwen").locator(".selected")).to_have_text("Hi")
    lab.wait_for("view.selection", [0, 2])


def test_the_rows_show_what_is_typed_at_the_end(lab, show):
    view = show("".join(f"line {number}\n" for number in range(20)))
    view.get_by_role("textbox").press("Control+End")
    lab.page.keyboard.type("zebra")
    expect(row(view, "gpt2").locator(".token", has_text="ebra")).to_be_in_viewport()
    expect(row(view, "bert").locator(".token", has_text="zebra")).to_be_in_viewport()


def test_lost_line_breaks_and_tokens_without_ids_get_no_badge(lab, show):
    view = show("if x:\n        y")
    expect(row(view, "bert").locator(".remarks")).to_have_text("1 line break lostloses indentation")
    expect(row(view, "gpt2").locator(".remarks")).to_have_text("no loss")
    view = lab.show("tw.CompareView(['arabic-ctc', two['gpt2']], 'नमस्ते')")
    expect(row(view, "arabic-ctc").locator(".remarks")).to_have_text("6 tokens have no id")


def test_a_saved_page_has_the_switches_the_explanation_and_the_open_pair(lab, open_saved, tmp_path):
    view = lab.show("""
view = tw.CompareView(["protein-wordpiece", "french-bpe", "numbers-bpe"], "one zut"); view""")
    row(view, "protein-wordpiece").get_by_role("checkbox").uncheck()
    row(view, "numbers-bpe").locator(".token").first.click()
    expect(view.locator(".steps .title")).to_have_text("How numbers-bpe reads it")
    counts = view.locator(".counts").all_text_contents()
    view.get_by_role("tab", name="Overlap").click()
    view.locator(".matrix button").first.click()
    view.locator(".scripts tr", has_text="All scripts").get_by_role("button").last.click()
    lab.wait_for("view._listing and view._listing['side']", "b")
    lab.run(f"view.to_html({str(tmp_path / 'live.html')!r})")

    page = open_saved(tw.TokenView("french-bpe")).page
    page.goto((tmp_path / "live.html").as_uri())
    expect(page.locator(".listing .title")).to_have_text("All scripts, only in numbers-bpe")
    expect(page.locator(".matrix button").last).to_be_disabled()
    page.get_by_role("searchbox").fill("hundr")
    expect(page.locator(".listing .chip bdi")).to_contain_text(["hundred"])
    page.get_by_role("searchbox").fill("qq")
    expect(page.locator(".listing")).to_contain_text("No token here contains that.")
    page.get_by_role("tab", name="Tokens").click()
    expect(page.locator(".counts")).to_have_text(counts)
    expect(page.locator(".steps .title")).to_have_text("How numbers-bpe reads it")


def test_a_saved_search_of_a_long_list_can_be_cleared(open_saved):
    made = tw.CompareView({"a": hub("openai-community/gpt2"), "b": "french-bpe"}, "")
    made._tab = "Overlap"
    made._listing = {"a": "a", "b": "b", "side": "a", "script": None, "query": "zebr", "offset": 0}
    view = open_saved(made)
    view.get_by_role("searchbox").fill("")
    expect(view.locator(".listing .push")).to_contain_text("1–200 of 50,")


def test_a_models_colours_follow_the_tokens_and_a_click_gives_its_guesses(lab):
    if not all(map(importlib.util.find_spec, ["torch", "transformers"])):
        pytest.skip("needs torch and transformers")
    view = lab.show("""
import threading, transformers
toks = {w: tw.train([w], 259, special_tokens={"eos": "</s>"}) for w in ("one", "two")}
config = transformers.GPT2Config(vocab_size=259, n_embd=8, n_layer=1, n_head=1, eos_token_id=0)
models = [transformers.GPT2LMHeadModel(config) for _ in toks]
view, gate = tw.CompareView(toks, "one", models=models), threading.Event()
display(view)
_ = models[0].register_forward_pre_hook(lambda *_: gate.wait(60) and None)""")
    expect(view.locator(".stretch")).to_have_text(["one"])
    view.get_by_role("textbox").fill("one two")
    expect(row(view, "one").locator(".counts")).to_contain_text("5 tokens… bits per byte")
    lab.run("gate.set()")
    expect(view.locator("b.bits")).to_have_count(2)
    expect(view.locator(".stretch")).to_have_text(["one", " ", "two"])
    expect(view.locator(".next", has_text="%")).to_have_count(2)
    row(view, "two").locator(".pane").press("End")
    lab.page.keyboard.press("Enter")
    expect(view.locator(".guesses")).to_contain_text(re.compile("Rank.*two.*%"))
    expect(lab.output.locator(".tokwidget-copy")).to_contain_text(
        re.compile("two 5 tokens[^N]*bits per byte")
    )
    row(view, "one").get_by_role("checkbox").uncheck()
    expect(view.locator(".surprise")).to_be_hidden()


def test_the_overlap_list_pages_and_searches_and_goes_with_its_tokenizer(lab, show):
    view = show("a")
    view.get_by_role("tab", name="Overlap").click()
    view.locator(".matrix button").first.click()
    listing = view.locator(".listing")
    expect(listing).to_contain_text("Ids in gpt2 / bert")
    for button, shown in [("Next", "201–400 of"), ("Previous", "1–200 of")]:
        with lab.busy():
            listing.get_by_role("button", name=button).dblclick()
        expect(listing.locator(".push")).to_have_text(re.compile(f"^{shown}"))
    listing.get_by_role("searchbox").fill("·elephants")
    expect(listing.locator(".chip bdi")).to_have_text(["·elephants"])
    ids = lab.value("[two['gpt2'].token_to_id('Ġelephants'), two['bert'].token_to_id('elephants')]")
    expect(listing.locator(".chip small")).to_have_text(f"{ids[0]} / {ids[1]}")
    view.locator(".switches").get_by_label("bert").uncheck()
    expect(listing).to_be_hidden()
    expect(view.locator(".scripts")).to_be_empty()


def test_configs_keep_long_names_apart_and_in_sight_with_their_switches(lab):
    names = [f"{'a-long-experiment-' * 4}step-{step}" for step in (1000, 2000)]
    sources = dict(zip(names, ["french-bpe", str(shared("tokenizers/qwen3"))], strict=True))
    view = lab.show(f"tw.CompareView({sources!r}, 'a')")
    expect(view.locator(".row").get_by_text("p-2000")).to_be_in_viewport(ratio=1)
    view.get_by_role("tab", name="Configs").click()
    special = view.locator(".configs tr", has=lab.page.locator("th", has_text="Special tokens"))
    expect(special.locator("mark").first).to_contain_text("[UNK]")
    expect(view.locator(".rows-below")).to_contain_text("Added tokens")
    view.locator(".configs").evaluate("table => table.scrollTop = table.scrollHeight")
    expect(view.locator(".rows-below")).to_be_empty()
    expect(view.locator(".configs th").get_by_text("p-2000")).to_be_in_viewport(ratio=1)
    view.locator(".switches").get_by_role("checkbox").first.uncheck()
    expect(view.locator(".configs th.name")).to_have_text(names[1])


def test_a_long_chat_opens_at_its_cut(lab):
    source = str(hub("HuggingFaceTB/SmolLM2-135M-Instruct"))
    view = lab.show(f"""
messages = [dict(role="user", content="go " * 2000), dict(role="assistant", content="no " * 2000)]
options = dict(truncation=True, max_length=3000)
tw.CompareView(dict(a={source!r}, b={source!r}), messages=messages, chat=options)""")
    edge = row(view, "a").locator(".assistant.cut-edge")
    expect(edge).to_be_in_viewport()
    view.locator(".cm-scroller").evaluate("scroller => scroller.scrollTop = 0")
    expect(edge).to_have_count(0)
    row(view, "a").get_by_role("button", name="Show the cut").click()
    expect(edge).to_be_in_viewport()
