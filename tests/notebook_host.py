"""Drives a real JupyterLab in Chromium, for tests, benchmarks and screenshots."""

import contextlib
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

_OPEN_NOTEBOOK = """async () => {
  await jupyterapp.restored;
  const panel = await jupyterapp.commands.execute(
    "notebook:create-new", { kernelName: "python3" });
  await panel.context.ready;
  await panel.sessionContext.ready;
  await panel.sessionContext.session.kernel.info;
  window.panel = panel;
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
def jupyterlab(browser, **page_options):
    """A `Lab` with settings of its own, whose kernel has imported tokwidget as `tw`."""
    with tempfile.TemporaryDirectory() as folder:
        for plugin, settings in _SETTINGS.items():
            path = Path(folder, "settings", "@jupyterlab", f"{plugin}.jupyterlab-settings")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(settings))
        token = secrets.token_hex()
        environment = {
            "JUPYTER_TOKEN": token,
            "JUPYTER_CONFIG_DIR": f"{folder}/config",
            "JUPYTER_RUNTIME_DIR": f"{folder}/runtime",
            "JUPYTERLAB_SETTINGS_DIR": f"{folder}/settings",
            "JUPYTERLAB_WORKSPACES_DIR": f"{folder}/workspaces",
        }
        arguments = [
            *("jupyterlab", "--no-browser", "--allow-root", "--expose-app-in-browser"),
            *("--ip=127.0.0.1", "--ServerApp.port_retries=0"),
            "--LabApp.extension_manager=readonly",
        ]
        with (
            python_server(arguments, folder, environment) as address,
            browser.new_context(
                viewport={"width": 1200, "height": 1100},
                permissions=["clipboard-read", "clipboard-write"],
                **page_options,
            ) as context,
        ):
            page = context.new_page()
            page.set_default_timeout(TIMEOUT_SECONDS * 1000)
            page.goto(f"{address}/lab?token={token}")
            page.wait_for_function("window.jupyterapp")
            page.evaluate(_OPEN_NOTEBOOK)
            page.evaluate("jupyterapp.shell.collapseLeft()")
            lab = Lab(page)
            lab.run("import tokwidget as tw")
            yield lab


class Lab:
    """A notebook with one cell."""

    def __init__(self, page):
        self.page = page
        self.output = page.locator(".jp-Notebook .jp-OutputArea").first

    def cell(self, code):
        """Runs `code` in the cell, and gives the locator of its output."""
        errors = self.page.evaluate(_RUN_CELL, code)
        if errors:
            raise RuntimeError("\n".join(errors[0]["traceback"]))
        return self.output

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
