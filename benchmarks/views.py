"""Times the views in a real JupyterLab, against an empty widget's round trip in the same run.

    python benchmarks/views.py CORPUS.txt[.gz] [TOKENIZER ...] [--edit TOKENIZER] [--model NAME]

Needs the `test` extra and Chromium on PATH. Prints a Markdown table.
"""

import argparse
import gzip
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import notebook_host

TOKENIZERS = [
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
SHORT, LONG = 1_000, 100_000
ROUNDS, KEYSTROKES = 2, 12

# The least that a widget can do: send the text, and show one number of the reply.
EMPTY_WIDGET = '''
import anywidget

class Empty(anywidget.AnyWidget):
    _esm = """export default { render({ model, el }) {
      el.innerHTML = "<div class=tokwidget><textarea></textarea><output></output></div>";
      const [input, output] = el.firstChild.children;
      input.oninput = () => (output.ariaBusy = "true", model.send(input.value));
      model.on("msg:custom", (n) => (output.value = n, output.ariaBusy = "false"));
    } };"""

def empty():
    widget = Empty()
    widget.on_msg(lambda widget, text, buffers: widget.send(len(text)))
    return widget
'''

# From the next key to the frame that shows its edit, and to the frame that shows the reply.
WATCH_EDIT = """(input) => {
  const root = input.closest(".tokwidget") ?? input.getRootNode();
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(performance.now());
    port2.postMessage(0);
  }));
  const answered = () => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("The edit got no answer.")), 30_000);
    new MutationObserver((changes, observer) => {
      if (changes.some(({ target }) => target.ariaBusy === "false")) resolve(observer.disconnect());
    }).observe(root, { subtree: true, attributeFilter: ["aria-busy"] });
  });
  const pressed = new Promise((resolve) => {
    input.onkeydown = ({ key, timeStamp }) => void (key === "Control" || resolve(timeStamp));
  });
  window.timing = pressed.then(async (start) =>
    (await Promise.all([painted(), answered().then(painted)])).map((end) => end - start));
}"""


# From the choice of a stage to the frame that shows the text's new tokens.
CHOOSE_STAGE = """(menu, stage) => new Promise((resolve) => {
  const text = menu.getRootNode().querySelector(".text-root");
  const start = performance.now();
  new MutationObserver((changes, observer) => {
    if (text.ariaBusy !== "false") return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  }).observe(text, { attributeFilter: ["aria-busy"] });
  menu.value = stage;
  menu.dispatchEvent(new Event("change"));
})"""


def timed(editor, key):
    editor.evaluate(WATCH_EDIT)
    editor.page.keyboard.press(key)
    milliseconds = editor.page.evaluate("window.timing")
    editor.page.wait_for_timeout(100)
    return milliseconds


def measure(lab, code, text):
    """The timings of pasting `text`, and of keystrokes near its start."""
    editor = lab.show(f"view = {code}; view").get_by_role("textbox")
    lab.page.evaluate("text => navigator.clipboard.writeText(text)", text)
    editor.focus()
    lab.page.wait_for_timeout(400)
    paste = timed(editor, "Control+v")
    lab.page.keyboard.press("Control+Home")
    lab.page.wait_for_timeout(1600)
    keys = [timed(editor, key) for key in "typing some new words"[:KEYSTROKES]]
    lab.run("view.close()")
    return [paste], keys


def measure_edit(lab, source, text):
    """The milliseconds from adding a normalizer to its tokens, and those of loading afresh."""
    lab.run("import timeit; from tokwidget.tokenizer import recently_loaded")
    timer = f"timeit.timeit(lambda: tw.load({source!r}), recently_loaded.forget, number=1)"
    loads = [1000 * lab.value(timer) for _ in range(ROUNDS)]
    view = lab.show(f"view = tw.EditView({source!r}, text={text!r}); view")
    edits = []
    for stage in ["NFD", "Lowercase", "NFKC", "StripAccents", "Nmt"]:
        # The notes on the last edit, and the static copy, are done by then.
        view.locator("[aria-busy=true]").first.wait_for(state="detached")
        lab.page.wait_for_timeout(1600)
        edits.append(view.get_by_label("Add a normalizer").evaluate(CHOOSE_STAGE, stage))
    return statistics.median(edits), statistics.median(loads)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tokenizers", nargs="*", default=TOKENIZERS)
    parser.add_argument("--edit", default=TOKENIZERS[2], help="the tokenizer for EditView")
    parser.add_argument("--model", help="a causal model of the first tokenizer; needs torch")
    arguments = parser.parse_args()
    opener = gzip.open if arguments.corpus.suffix == ".gz" else open
    with opener(arguments.corpus, "rt", encoding="utf-8") as corpus:
        text = corpus.read(LONG)

    views = {
        "Empty widget": "empty()",
        "TokenView": "tw.TokenView(toks[0], '')",
        f"CompareView of {len(arguments.tokenizers)}": "tw.CompareView(toks, '')",
    }
    timings = {}
    with notebook_host.chromium() as browser, notebook_host.jupyterlab(browser) as lab:
        lab.run(f"{EMPTY_WIDGET}\ntoks = [tw.load(source) for source in {arguments.tokenizers!r}]")
        lab.run(f"for tok in toks: tw.explain(tok, {text[:SHORT]!r})")
        if arguments.model:
            lab.run("from transformers import AutoModelForCausalLM")
            lab.run(f"model = AutoModelForCausalLM.from_pretrained({arguments.model!r})")
            views["TokenView with a model"] = "tw.TokenView(toks[0], '', model=model)"
        for size in [SHORT] * ROUNDS + [LONG]:
            for name, code in views.items():
                paste, keys = measure(lab, code, text[:size])
                timings.setdefault((f"Keystroke in {size:,} characters", name), []).extend(keys)
                if size == LONG:
                    timings[f"Paste of {size:,} characters", name] = paste
        edit, load = measure_edit(lab, arguments.edit, text[:SHORT])

    print("| Action | View | Text painted, ms | Tokens painted, ms | Against the empty widget |")
    print("|---|---|--:|--:|--:|")
    medians = {
        key: [statistics.median(column) for column in zip(*samples, strict=True)]
        for key, samples in sorted(timings.items(), key=lambda item: item[0][0])
    }
    for (action, name), (echo, reply) in medians.items():
        ratio = reply / medians[action, "Empty widget"][1]
        print(f"| {action} | {name} | {echo:.0f} | {reply:.0f} | {ratio:.1f}× |")
    print(
        f"\nEditView shows an edit in {edit:.0f} ms: {edit / load:.2f}× the {load:.0f} ms to load."
    )


if __name__ == "__main__":
    main()
