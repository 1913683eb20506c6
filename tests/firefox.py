"""Drives Debian's Firefox over WebDriver BiDi, which Playwright's own build is not needed for."""

import contextlib
import itertools
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

TIMEOUT_SECONDS = 90
CONTROL = "\ue009"

# Finds an element inside any depth of shadow roots.
_FIND = """const find = (selector, root = document) => root.querySelector(selector)
  ?? [...root.querySelectorAll("*")].flatMap((each) =>
    (each.shadowRoot && find(selector, each.shadowRoot)) ?? [])[0];"""


def firefox_path():
    return shutil.which("firefox-esr") or shutil.which("firefox")


def _until(get, what):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (found := get()):
        assert time.monotonic() < deadline, f"Firefox never came to: {what}"
        time.sleep(0.1)
    return found


@contextlib.contextmanager
def firefox():
    from websockets.sync.client import connect

    with tempfile.TemporaryDirectory() as profile:
        arguments = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        process = subprocess.Popen(
            [firefox_path(), *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            announced = Path(profile, "WebDriverBiDiServer.json")
            server = json.loads(
                _until(lambda: announced.exists() and announced.read_text(), "start")
            )
            address = f"ws://127.0.0.1:{server['ws_port']}/session"
            with connect(address, open_timeout=TIMEOUT_SECONDS, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
            process.wait()


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(TIMEOUT_SECONDS))).get("id") != id:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def value(self, expression):
        """Through JSON. The expression may call `find(selector)`."""
        source = f"(() => {{ {_FIND} return JSON.stringify(({expression}) ?? null); }})()"
        target = {"context": self.context}
        outcome = self.call("script.evaluate", expression=source, target=target, awaitPromise=False)
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def wait_for(self, expression):
        return _until(lambda: self.value(expression), expression)

    def wait_for_text(self, selector, text):
        self.wait_for(f"find({json.dumps(selector)})?.textContent.includes({json.dumps(text)})")

    def point(self, element, *, click=True):
        """`element` is an expression for an element or a range."""
        self.wait_for(f"!!({element})")
        self.value(f"({element}).scrollIntoView?.({{ block: 'nearest' }})")
        box = self.value(f"({element}).getBoundingClientRect()")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")] * click
        self._act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *presses])

    def type(self, text, *, holding=""):
        keys = [("keyDown", key) for key in holding]
        keys += [(kind, key) for key in text for kind in ("keyDown", "keyUp")]
        keys += [("keyUp", key) for key in holding]
        self._act("key", [{"type": kind, "value": key} for kind, key in keys])

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.call("input.performActions", context=self.context, actions=[source])
