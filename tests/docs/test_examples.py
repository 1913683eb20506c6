"""Runs the Python of the README, of each page in docs/, and of each notebook in examples/."""

import re

import nbclient
import nbformat
import pytest

from resources import ROOT, hub, shared

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block of text right after a block of Python is what that prints.
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
HUB_NAME = re.compile(
    r'"((?:openai-community|distilbert|dslim|google-[\w-]+|FacebookAI|HuggingFaceTB|facebook|sentence-transformers)/[\w.-]+)"'
)

# What the tests install besides the README's first command.
OPTIONAL = (
    *("dask", "datasets", "matplotlib", "openpyxl", "polars", "scipy", "sentence_transformers"),
    *("sentencepiece", "sklearn", "tiktoken", "tokenizers", "torch", "transformers"),
)
NEEDED_BY_TRANSFORMERS = ("tokenizers",)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def require(sources):
    """Skips unless the tokenizers and the libraries that the code names are there."""
    code = "".join(sources)
    if re.search(r"AutoModel|SentenceTransformer|\btorch\b", code):
        pytest.importorskip("torch")
    for name in HUB_NAME.findall(code):
        hub(name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.M)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_page(page, tmp_path, monkeypatch, capsys):
    sources = [source for source, _ in blocks(page)]
    require(sources)
    for name in set(re.findall(r'"([\w-]+\.gguf)"', "".join(sources))):
        (tmp_path / name).symlink_to(shared(f"tokenizers/gguf/{name}"))
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for source, shown in blocks(page):
        exec(compile(source, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown:
            assert printed.split() == shown.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", re.sub(r"`.*?`", "", prose(page)))
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links
        if not (target := page.parent / (file or page.name)).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", prose(PAGES[0])))
    assert listed == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.ipynb")), ids=lambda p: p.name)
def test_notebook(path, tmp_path):
    """It has only what the README's install brings, and what its first line installs."""
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    require(cell.source for cell in cells)
    absent = set(OPTIONAL)
    if cells[0].source.startswith("%pip install"):
        named = cells[0].source.split()
        absent -= {*named, *(NEEDED_BY_TRANSFORMERS if "transformers" in named else ())}
        notebook.cells.remove(cells[0])
    hiding = f"import sys; sys.modules.update(dict.fromkeys({sorted(absent)}))"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(hiding))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    assert any(cell.outputs for cell in cells)
