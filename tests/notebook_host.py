"""Drives real notebook front ends in Chromium, for tests, benchmarks and screenshots."""

import contextlib
import importlib.metadata
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TIMEOUT_SECONDS = 120

_NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 4,
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    "cells": [
        {"cell_type": "code", "source": "", "metadata": {}, "outputs": [], "execution_count": None}
    ],
}

_OPEN_NOTEBOOK = """async () => {
  await jupyterapp.restored;
  const panel = await jupyterapp.commands.execute("docmanager:open", { path: "test.ipynb" });
  await panel.context.ready;
  await panel.sessionContext.ready;
  await panel.sessionContext.session.kernel.info;
  window.panel = panel;
}"""

_SAVE_AND_STOP = """async () => {
  await panel.context.save();
  await panel.sessionContext.shutdown();
  panel.dispose();
}"""

_RUN_CELL = """async (code) => {
  panel.content.activeCellIndex = 0;
  panel.content.activeCell.model.sharedModel.setSource(code);
  panel.content.activeCell.inputHidden = true;
  await jupyterapp.commands.execute("notebook:run-cell");
  return panel.content.widgets[0].model.outputs.toJSON().filter((output) => output.traceback);
}"""

_EXECUTE = """async ([code, expression]) => {
  const request = { code, silent: true, user_expressions: { value: expression } };
  return (await panel.sessionContext.session.kernel.requestExecute(request).done).content;
}"""

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "cell-toolbar-extension/plugin": {"showToolbar": False},
}


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


@contextlib.contextmanager
def python_server(arguments, folder, environment=None):
    """Runs `python -m ARGUMENTS --port N` on a free loopback port, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = Path(folder) / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", *arguments, "--port", str(port)],
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not _is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _jupyter(browser, module, route, options, page_options):
    """A page on a Jupyter server with settings of its own, and the folder that it serves."""
    with tempfile.TemporaryDirectory() as folder:
        for plugin, settings in _SETTINGS.items():
            path = Path(folder, "settings", "@jupyterlab", f"{plugin}.jupyterlab-settings")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(settings))
        Path(folder, "test.ipynb").write_text(json.dumps(_NOTEBOOK))
        token = secrets.token_hex()
        environment = {
            "JUPYTER_TOKEN": token,
            "JUPYTER_CONFIG_DIR": f"{folder}/config",
            "JUPYTER_RUNTIME_DIR": f"{folder}/runtime",
            "JUPYTERLAB_SETTINGS_DIR": f"{folder}/settings",
            "JUPYTERLAB_WORKSPACES_DIR": f"{folder}/workspaces",
        }
        arguments = [module, "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port-retries=0"]
        with (
            python_server([*arguments, *options], folder, environment) as address,
            browser.new_context(
                viewport={"width": 1200, "height": 1100},
                permissions=["clipboard-read", "clipboard-write"],
                **page_options,
            ) as context,
        ):
            page = context.new_page()
            page.set_default_timeout(TIMEOUT_SECONDS * 1000)
            page.goto(f"{address}/{route}?token={token}")
            yield page, Path(folder)


@contextlib.contextmanager
def jupyterlab(browser, **page_options):
    """A `Lab` whose kernel has imported tokwidget as `tw`."""
    options = ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    with _jupyter(browser, "jupyterlab", "lab", options, page_options) as (page, folder):
        page.wait_for_function("window.jupyterapp")
        lab = Lab(page, folder)
        lab.open()
        page.evaluate("jupyterapp.shell.collapseLeft()")
        yield lab


def is_classic():
    return importlib.metadata.version("notebook").startswith("6.")


@contextlib.contextmanager
def jupyter_notebook(browser):
    """The installed Jupyter Notebook, 7 or the classic 6, as a function that runs its one cell."""
    options = [] if is_classic() else ["--expose-app-in-browser"]
    with _jupyter(browser, "notebook", "notebooks/test.ipynb", options, {}) as (page, _):
        if is_classic():
            page.wait_for_function("window.Jupyter?.notebook?.kernel?.widget_manager")
            page.wait_for_function("Jupyter.notebook.kernel.info_reply.status")
        else:
            # The page shows "idle" before it has a kernel, and drops a cell that is run then.
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus"
                " == 'idle'"
            )

        def run(code):
            page.locator(".CodeMirror, .jp-CodeCell .jp-Editor").first.click()
            page.keyboard.press("Control+a")
            page.keyboard.insert_text(code)
            page.keyboard.press("Control+Enter")
            return page

        yield run


class Lab:
    """A notebook with one cell."""

    def __init__(self, page, folder):
        self.page = page
        self.path = folder / "test.ipynb"
        self.output = page.locator(".jp-Notebook .jp-OutputArea").first

    def open(self):
        self.page.evaluate(_OPEN_NOTEBOOK)
        self.run("import tokwidget as tw")

    def reopen(self):
        """Saves the notebook, stops its kernel, and opens it again with a new one."""
        self.page.evaluate(_SAVE_AND_STOP)
        self.open()

    def reload(self):
        """Saves the notebook, and closes and opens it while its kernel goes on."""
        self.page.evaluate("async () => { await panel.context.save(); panel.dispose(); }")
        self.open()

    def cell(self, code):
        """Runs `code` in the cell, and gives the locator of its output."""
        errors = self.page.evaluate(_RUN_CELL, code)
        if errors:
            raise RuntimeError("\n".join(errors[0]["traceback"]))
        return self.output

    def start_cell(self, code):
        """Runs `code` in the cell, and does not wait for its end."""
        self.page.evaluate(f"(code) => void ({_RUN_CELL})(code)", code)

    def show(self, code):
        """Runs `code`, which displays a view, and gives the locator of the first view."""
        view = self.cell(code).locator(".tokwidget").first
        view.wait_for()
        return view

    def run(self, code, expression="None"):
        """Runs `code` in the kernel, leaving the cell alone; gives `expression`, through JSON."""
        as_json = f"__import__('IPython').display.JSON([{expression}])"
        reply = self.page.evaluate(_EXECUTE, [code, as_json])
        outcome = reply["user_expressions"]["value"] if reply["status"] == "ok" else reply
        if outcome["status"] != "ok":
            raise RuntimeError("\n".join(outcome["traceback"]))
        return outcome["data"]["application/json"][0]

    @contextlib.contextmanager
    def busy(self):
        """Keeps the kernel running a cell."""
        flag = self.path.with_name("busy")
        flag.touch()
        code = f"import os, time\nwhile os.path.exists({str(flag)!r}): time.sleep(0.05)"
        start = "(code) => void panel.sessionContext.session.kernel.requestExecute({ code })"
        self.page.evaluate(start, code)
        try:
            yield
        finally:
            flag.unlink()

    def value(self, expression):
        return self.run("", expression)

    def wait_for(self, expression, expected):
        """Waits until `expression` equals `expected` in the kernel."""
        deadline = time.monotonic() + 20
        while (found := self.value(expression)) != expected:
            assert time.monotonic() < deadline, f"{expression} is {found!r}, not {expected!r}"
            time.sleep(0.05)

    def set_theme(self, name):
        """`name` is "Light" or "Dark"."""
        theme = f"JupyterLab {name}"
        self.page.evaluate(
            "(theme) => jupyterapp.commands.execute('apputils:change-theme', { theme })", theme
        )
        self.page.wait_for_selector(f"body[data-jp-theme-name='{theme}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")
