"""Regenerates docs/images/*.png from a real JupyterLab.

    python scripts/screenshots.py [NAME ...]

Needs the `test` extra, torch, Chromium on PATH, the Noto fonts and the Hugging Face Hub.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

import notebook_host  # noqa: E402

# The texts are model-written.
SETUP = """
import importlib.resources

gpt2, smol, bert, xlmr = map(tw.load, [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
])
four = {"gpt2": gpt2, "SmolLM2": smol, "bert-base-uncased": bert, "xlm-roberta-base": xlmr}
parallel = importlib.resources.files("tokwidget.samples") / "parallel.csv"
DEJA_VU = "Déjà vu: कुत्ता सो रहा है"
TWO_MODELS = {"GPT-2": "openai-community/gpt2", "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
FACTS = "The capital of Australia is Canberra, and 17 + 25 = 42. La capitale de la France est"
GREETINGS = "Unbelievably good café! नमस्ते दुनिया, કેમ છો, مرحبا بالعالم, สวัสดี, 你好世界 🙂"
"""

# Name, theme, the view, and what must be on the page before the picture is taken.
PICTURES = [
    ("compare", "Light", "tw.CompareView(four, GREETINGS)", ".row .token"),
    (
        "corpus",
        "Light",
        "tw.stats([gpt2, bert, xlmr], parallel, column='text', by='language', reference='English')",
        ".corpus-heatmap td",
    ),
    (
        "token",
        "Dark",
        "view = tw.TokenView(gpt2, 'Tokenizers split नमस्ते and 你好 unevenly')\n"
        "view.selection = (5, 10); view",
        ".steps",
    ),
    (
        "edit",
        "Light",
        "view = tw.EditView(bert, parallel, DEJA_VU, column='text', by='language')\n"
        "view.edits = {'normalizer': [{'type': 'NFC'}, {'type': 'Lowercase'}]}; view",
        ".edit-view:has(.figures .better):not(:has([aria-busy=true]))",
    ),
    (
        "models",
        "Light",
        "from transformers import AutoModelForCausalLM\n"
        "models = [AutoModelForCausalLM.from_pretrained(name) for name in TWO_MODELS.values()]\n"
        "view = tw.CompareView(TWO_MODELS, FACTS, models=models)\n"
        "view.selection = (27, 36); view",
        ".tokens-tab:has(.guesses table):has(.stretch):not(:has(.bits.muted))",
    ),
    ("vocab", "Light", "view = tw.VocabTable(gpt2); view.query = 'tion'; view", ".rows .text"),
]


def main():
    folder = ROOT / "docs" / "images"
    with (
        notebook_host.chromium() as browser,
        notebook_host.jupyterlab(browser, device_scale_factor=1.5) as lab,
    ):
        lab.page.set_viewport_size({"width": 1120, "height": 1300})
        lab.run(SETUP)
        for name, theme, code, ready in PICTURES:
            if sys.argv[1:] and name not in sys.argv[1:]:
                continue
            lab.set_theme(theme)
            view = lab.show(code)
            if name == "edit":
                view.get_by_role("button", name="Add them to the vocabulary").click()
                lab.page.mouse.move(0, 0)
            view.locator(ready).first.wait_for()
            box = view.bounding_box()
            if name == "models":
                # The stages follow, which the picture of TokenView shows.
                guesses = view.locator(".guesses").bounding_box()
                box["height"] = guesses["y"] + guesses["height"] + 4 - box["y"]
            lab.page.screenshot(path=folder / f"{name}.png", clip=box)


if __name__ == "__main__":
    main()
