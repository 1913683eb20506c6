"""Every view in Jupyter Notebook and marimo, and the editor and a saved page in Firefox."""

import pytest

import firefox
import notebook_host
import tokwidget as tw

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")


def retype(view):
    view.get_by_role("textbox", name="Text").fill("ninety nine")
    expect(view).to_contain_text("2 tokens")


def search(view):
    view.get_by_label("Search").fill("hundred")
    expect(view.locator(".rows .text")).to_have_text(["hundred"])


def open_a_document(view):
    view.locator(".corpus-link").last.click()
    view.locator(".corpus-list button").first.click()
    expect(view.get_by_role("textbox", name="Text")).to_have_text("one two")


def shrink(view):
    view.get_by_role("slider", name="Vocabulary size").press("Home")
    expect(view.locator(".chip bdi")).to_have_text(list("ten"))


def explore(view):
    retype(view)
    view.get_by_role("tab", name="Vocabulary").click()
    search(view)


# Each use needs an answer from the kernel.
VIEWS = {
    "tw.TokenView('numbers-bpe', 'one')": retype,
    "tw.CompareView(['numbers-bpe', 'french-bpe'], 'one')": retype,
    "tw.VocabTable('numbers-bpe')": search,
    "tw.stats('numbers-bpe', ['one two'])": open_a_document,
    "tw.Explorer(['numbers-bpe'], ['one two'])": explore,
    "tw.SizeView('numbers-bpe', ['ten'])": shrink,
}
MARIMO_START = """import marimo

app = marimo.App()


@app.cell
def _():
    import marimo as mo
    import tokwidget as tw
    return mo, tw
"""
MARIMO_CELL = "\n\n@app.cell\ndef _(tw):\n    {}\n    return\n"
MARIMO_END = """

@app.cell
def _(mo, tw):
    view = mo.ui.anywidget(tw.TokenView("protein-wordpiece", "M"))
    view
    return (view,)


@app.cell
def _(mo, view):
    mo.md(f"Python has {len(view.encoding)} tokens")
    return
"""


def use_every_view(page):
    for number, use in enumerate(VIEWS.values()):
        view = page.locator(".tokwidget").nth(number)
        view.wait_for(timeout=notebook_host.TIMEOUT_SECONDS * 1000)
        use(view)
        expect(view.get_by_role("status").first).to_be_empty()
        expect(view.get_by_role("note")).to_have_count(0)


def test_jupyter_notebook(browser):
    """Notebook 7; or on Colab's versions, the classic front end."""
    pytest.importorskip("notebook")
    with notebook_host.jupyter_notebook(browser) as run:
        page = run(f"import tokwidget as tw; display({', '.join(VIEWS)})")
        use_every_view(page)
        copies = page.get_by_text("A static copy.")
        expect(copies).to_have_count(len(VIEWS))
        expect(copies.filter(visible=True)).to_have_count(0)
        if notebook_host.is_classic():
            # Only there can the page not replace a copy that a reload has cut off from Python.
            page.evaluate("async () => void (await Jupyter.notebook.save_notebook())")
            page.on("dialog", lambda leaving: leaving.accept())
            page.reload()
            table = page.locator(".tokwidget").nth(2)
            table.get_by_label("Search").fill("two")
            expect(table.get_by_role("status")).to_contain_text("Display the view again")


@pytest.fixture(scope="module")
def marimo(tmp_path_factory):
    pytest.importorskip("marimo")
    folder = tmp_path_factory.mktemp("marimo")
    cells = "".join(map(MARIMO_CELL.format, VIEWS))
    (folder / "notebook.py").write_text(MARIMO_START + cells + MARIMO_END)
    arguments = ["marimo", "run", "notebook.py", "--headless", "--host", "127.0.0.1"]
    with notebook_host.python_server(arguments, folder, {"MARIMO_SKIP_UPDATE_CHECK": "1"}) as url:
        yield url


def test_marimo(browser, marimo):
    with browser.new_page() as page:
        page.goto(marimo)
        use_every_view(page)
        view = page.locator(".tokwidget").last
        view.get_by_role("textbox", name="Text").fill("M K T")
        expect(view.locator(".chip small")).to_have_text(["25", "17", "2", "6", "24"])
        expect(page.get_by_text("Python has 5 tokens")).to_be_visible()


@pytest.fixture(scope="module")
def tab():
    pytest.importorskip("websockets")
    if firefox.firefox_path() is None:
        pytest.skip("needs firefox-esr on PATH")
    with firefox.firefox() as tab:
        yield tab


def test_firefox_edits_undoes_and_explains(tab, marimo):
    tab.open(marimo)
    tab.point("find('.cm-content')")
    tab.type("a", holding=firefox.CONTROL)
    tab.type("twenty one ninety")
    tab.wait_for_text(".counts", "3 tokens")
    tab.point("[...find('.editor').querySelectorAll('.token')].at(-1)")
    tab.wait_for("find('.editor .selected')?.textContent == 'ninety'")
    tab.wait_for("!!find('.steps')")
    tab.type("z", holding=firefox.CONTROL)
    tab.wait_for("!find('.cm-content').textContent.includes('ninety')")


def test_firefox_uses_a_saved_page(tab, tmp_path):
    tw.Explorer(["numbers-bpe", "french-bpe"], ["one two"]).to_html(tmp_path / "page.html")
    tab.open((tmp_path / "page.html").as_uri())
    tab.point("find('.row .token')", click=False)
    tab.wait_for_text("[role=tooltip]", "id ")
    tab.point("find('[role=tab]:nth-child(2)')")
    tab.point("find('[type=search]')")
    tab.type("e")
    tab.wait_for_text(".tally", " of ")
