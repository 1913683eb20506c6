"""Every view's saved page opens with the text that the notebook shows, at real sizes."""

import difflib
import itertools
import time

import pandas as pd
import pytest

import tokwidget as tw
from resources import hub, shared

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

UDHR = "tw.stats(four, udhr, by='language', reference='English')"
# By name, the code that makes `view`, and the traits that a user then changes.
CASES = {
    "token": (
        "tw.TokenView(gpt2, ' '.join(f'The café costs €{n}.' for n in range(900)))",
        {"selection": (9000, 9004)},
    ),
    "compare": (
        "tw.CompareView([gpt2, bert, smol], 'def f():\\n\\treturn नमस्ते')",
        {"_off": ["bert"]},
    ),
    "configs": ("tw.CompareView([gpt2, bert])", {"_tab": "Configs"}),
    "vocabulary": (
        "tw.VocabTable(xlmr, udhr)",
        {"_options": {"finding": "unused", "sort": "bytes"}, "_top": 100_000},
    ),
    "search": ("tw.VocabTable(bert)", {"query": r"/^\w$/", "_options": {"sort": "text"}}),
    "heatmap": (
        f"tw.CorpusView({UDHR})",
        {
            "_order": [0, True],
            "_listing": {"tokenizer": 2, "kind": "loss", "key": None},
            "_place": 1,
        },
    ),
    "chats": (
        "tw.CorpusView(tw.stats([qwen, smol], chats))",
        {"_limit": 200, "_listing": {"tokenizer": 0, "kind": "unanswered", "key": None}},
    ),
    "size": ("tw.SizeView(gpt2, udhr, by='language')", {"vocab_size": 1234}),
    "explorer": ("tw.Explorer()", {"_tab": "Corpus"}),
    "edit": (
        "tw.EditView(gpt2, udhr, by='language')",
        {"edits": {"normalizer": {"type": "Lowercase"}}},
    ),
}
# A view's texts, but for the remarks on what a page without a kernel lacks. Those of a box that
# scrolls through a long text come apart, as far as they are in sight.
TEXTS = """(view) => {
  const skipped = "style, .footnote, .unsaved, .text-remark, .corpus-advice, option";
  const scrolled = [];
  function isInSight(text, box) {
    const range = new Range();
    range.selectNode(text);
    const [own, outer] = [range, box].map((each) => each.getBoundingClientRect());
    return outer.top <= own.top && own.bottom <= outer.bottom;
  }
  function read(node, box) {
    if (node.nodeType === Node.TEXT_NODE) return !box || isInSight(node, box) ? [node.data] : [];
    if (!node.checkVisibility() || node.matches(skipped)) return [];
    if (node.matches("[type=checkbox]")) return [String(node.checked)];
    if (node.matches("select, input")) return [node.value];
    const isLong = node.matches(".cm-scroller, .pane") && node.scrollHeight > 2 * node.clientHeight;
    const texts = [...node.childNodes].flatMap((child) => read(child, isLong ? node : box));
    if (isLong) scrolled.push(texts.join(""));
    return isLong ? [] : texts;
  }
  return [read(view.shadowRoot.querySelector(".frame")), scrolled];
}"""


@pytest.fixture(scope="module")
def loaded(lab):
    sources = {
        "gpt2": hub("openai-community/gpt2"),
        "xlmr": hub("FacebookAI/xlm-roberta-base"),
        "bert": hub("google-bert/bert-base-uncased"),
        "qwen": shared("tokenizers/qwen3"),
        "smol": hub("HuggingFaceTB/SmolLM2-135M-Instruct"),
    }
    lab.run("\n".join(f"{n} = tw.load({str(path)!r}, name={n!r})" for n, path in sources.items()))
    lab.run(f"""
import pandas as pd
four, udhr = [gpt2, xlmr, bert, qwen], pd.read_csv({str(shared("corpora/udhr.csv"))!r})
chats = [
    [{{"role": "user", "content": text}}, {{"role": "assistant", "content": "Yes."}}]
    for text in udhr.text[::9].dropna()
]""")
    return lab


@pytest.mark.parametrize("name", CASES)
def test_a_saved_page_reads_as_the_live_view(loaded, browser, tmp_path, name):
    lab, (code, traits) = loaded, CASES[name]
    live = lab.show(f"view = {code}; view")
    lab.run(f"for trait, value in {traits!r}.items(): setattr(view, trait, value)")
    expect(live.get_by_text("Waiting for the kernel").filter(visible=True)).to_have_count(0)
    if "_place" in traits:
        lab.wait_for("'text' in view._comparison", True)
    if "_top" in traits:
        expect(live.locator(f"[aria-rowindex='{traits['_top'] + 2}']")).to_be_in_viewport()
    if "selection" in traits:
        # The text scrolls there first, and the tokens once the kernel has read that place.
        lab.wait_for("bool(view._top) and abs(view._pane_top - view.selection[0]) < 500", True)
    lab.run(f"view.to_html({str(tmp_path / 'view.html')!r})")
    with browser.new_page(offline=True, viewport=lab.page.viewport_size) as page:
        page.goto((tmp_path / "view.html").as_uri())
        width = live.bounding_box()["width"]
        page.add_style_tag(content=f"body {{ max-width: none !important; width: {width}px }}")
        saved, deadline = page.locator(".tokwidget"), time.monotonic() + 20
        while found := differences(live, saved):
            assert time.monotonic() < deadline, "\n".join(found[:60])
            time.sleep(0.2)
        assert len("".join(live.evaluate(TEXTS)[0])) > 100
        expect(saved.get_by_role("status").first).to_be_empty()
    lab.run("view.close()")


def differences(live, saved):
    (shown, shown_scrolled), (kept, kept_scrolled) = live.evaluate(TEXTS), saved.evaluate(TEXTS)
    found = list(difflib.unified_diff(shown, kept, lineterm=""))
    # A scroll position is saved to the line, so the edges may differ.
    for one, other in itertools.zip_longest(shown_scrolled, kept_scrolled, fillvalue="no box"):
        if one[len(one) // 3 : -len(one) // 3] not in other:
            found += [f"-{one}", f"+{other}"]
    return found


def test_every_cell_of_a_full_report_opens_a_document_whichever_tab_was_showing(open_saved):
    # BERT loses nothing of these, or accents, or whole words.
    languages = ["English", "Swahili", "Hausa", "Polish", "Persian", "Greek", "Thai", "Amharic"]
    articles = pd.read_csv(shared("corpora/udhr.csv")).groupby("language").head(3)
    articles = articles[articles.language.isin(languages)]
    stats = tw.stats(
        hub("google-bert/bert-base-uncased"), articles, by="language", reference="English"
    )
    made = tw.CorpusView(stats)
    made._chart = "Lengths"
    view = open_saved(made, documents=True)
    view.get_by_role("tab", name="Groups").click()
    opened = view.evaluate("""async ({ shadowRoot: root }) => {
      const found = [];
      for (const measure of root.querySelectorAll(".corpus-choices button")) {
        measure.click();
        for (const cell of root.querySelectorAll(".corpus-heatmap td button")) {
          cell.click();
          await new Promise((done) => setTimeout(done));
          found.push(root.querySelector(".corpus-list button")?.disabled === false);
        }
      }
      return found;
    }""")
    assert opened == [True] * len(languages) * 4
