"""Only a GGUF file's header is read, from a disk or the Hub, and a damaged one is refused."""

import contextlib
import errno
import http.server
import json
import os
import random
import re
import struct
import threading
import time
import tracemalloc

import huggingface_hub
import pytest

import tokwidget as tw
from gguf_files import byte_pair_keys, piece_keys, write_gguf
from tokwidget.formats import sources
from tokwidget.samples import sample_path

GIGABYTES = 40 * 2**30


@pytest.fixture
def small(tmp_path):
    return write_gguf(tmp_path / "small.gguf", **byte_pair_keys())


def peak_memory(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refusal(source):
    with pytest.raises(tw.TokwidgetError) as caught:
        tw.load(source)
    return str(caught.value)


def test_a_huge_file_takes_the_memory_of_its_header(small):
    expected = tw.load(small).encode("abc ab").ids
    with small.open("r+b") as file:
        file.truncate(GIGABYTES)
    assert peak_memory(lambda: sources.read(small)) < 4 * 2**20
    assert tw.load(small).encode("abc ab").ids == expected


def test_any_name_a_folder_and_either_byte_order(small, tmp_path):
    expected = tw.load(small).encode("abc ab").ids
    assert tw.load(small).name == "small"
    assert tw.load(tmp_path).encode("abc ab").ids == expected
    assert tw.load(small.rename(tmp_path / "sha256-0a1b")).encode("abc ab").ids == expected
    big_endian = write_gguf(tmp_path / "s390x.gguf", big_endian=True, **byte_pair_keys())
    assert tw.load(big_endian).encode("abc ab").ids == expected


@pytest.mark.parametrize("number", [2**24 + 1, 2**31, 2**34, 2**63, 2**64 - 1])
@pytest.mark.parametrize(
    "before, distance",
    [(b"GGUF", 12), (b"ggml.tokens", 8), (b"ggml.tokens", 16), (b"ggml.token_type", 8)],
)
def test_a_count_or_length_is_checked_before_it_is_allocated(small, before, distance, number):
    data = bytearray(small.read_bytes())
    struct.pack_into("<Q", data, data.index(before) + len(before) + distance, number)
    small.write_bytes(data)
    assert peak_memory(lambda: refusal(small)) < 2**20
    if number >= 2**31:
        with small.open("r+b") as file:
            file.truncate(GIGABYTES)
        assert peak_memory(lambda: refusal(small)) < 4 * 2**20


def test_every_truncation_is_refused(small):
    data = small.read_bytes().rstrip(b"\0")
    for size in [*range(1, 120), *range(120, len(data), 41)]:
        small.write_bytes(data[:size])
        assert re.search("truncated|Download it again", refusal(small)), size


@pytest.mark.parametrize("model", ["gpt2", "llama", "t5", "bert"])
def test_a_damaged_file_loads_or_is_refused(tmp_path, model):
    keys = byte_pair_keys() if model == "gpt2" else piece_keys() | {"model": model}
    others = {"tokenizer.chat_template": "{{ bos_token }}", "llama.context_length": 9}
    path = write_gguf(tmp_path / "a.gguf", others, **keys, bos_token_id=1, add_bos_token=True)
    sound, rng, outcomes = path.read_bytes(), random.Random(8), set()
    # Most of a file is tokens. The structure is around its keys.
    key_ends = [found.end() for found in re.finditer(rb"[a-z_]+\.[a-z_.]+", sound)]
    for _ in range(150):
        data = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            near_key = rng.choice(key_ends) + rng.randint(-6, 18)
            at = min(rng.choice([near_key, rng.randrange(len(data))]), len(data) - 1)
            data[at] = rng.choice([0, 1, 8, 9, 0x7F, 0xFF, rng.randrange(256)])
        path.write_bytes(data)
        try:
            tok = tw.load(path)
            tok.decode(tok.encode("abc é").ids)
            outcomes.add("loaded")
        except tw.TokwidgetError as error:
            assert len(str(error)) < len(str(path)) + 260
            outcomes.add("refused")
    assert outcomes == {"loaded", "refused"}


@pytest.mark.parametrize(
    "keys, others, message",
    [
        ({"model": None}, {}, "has no tokenizer"),
        ({"model": None}, {"split.no": 1}, "first part"),
        ({"model": "rwkv"}, {}, "kind 'rwkv', which is not supported"),
        ({"merges": None}, {}, "merges is missing"),
        ({"tokens": ["a", "b", "a"]}, {}, "'a' occurs twice"),
        ({"token_type": [1]}, {}, "too few numbers"),
        ({"add_bos_token": 1}, {}, "is not true or false"),
    ],
)
def test_refusals_name_the_cause(tmp_path, keys, others, message):
    assert message in refusal(write_gguf(tmp_path / "a.gguf", others, **byte_pair_keys() | keys))


class Hub(http.server.BaseHTTPRequestHandler):
    """One repository. A `model.gguf` in it is the server's `header`, then gigabytes of zeros."""

    def answer(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        headers |= {"X-Repo-Commit": self.server.commit, "ETag": '"1"'}
        for name, value in {**headers, "Content-Length": length or len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def do_GET(self):
        server, name = self.server, self.path.partition("/resolve/")[2].partition("/")[2]
        if self.path.startswith("/api/"):
            files = [{"type": "file", "path": n, "size": 1, "oid": "1"} for n in server.files]
            siblings = [{"rfilename": name} for name in server.files]
            info = {"id": "owner/name", "sha": server.commit, "siblings": siblings}
            return self.answer(200, json.dumps(files if "/tree/" in self.path else info).encode())
        faults = server.faults.get(self.command)
        fault = faults.pop(0) if faults else None
        if isinstance(fault, int):
            return self.answer(fault)
        if server.files.get(name):
            return self.answer(200, server.files[name])
        if not name.endswith("model.gguf"):
            return self.answer(404, **{"X-Error-Code": "EntryNotFound"})
        if self.command == "HEAD":
            return self.answer(200, length=GIGABYTES)
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        server.ranges.append((first, last))
        start, end = (first, last + 1) if server.takes_ranges else (0, GIGABYTES)
        self.answer(206 if server.takes_ranges else 200, length=end - start)
        with contextlib.suppress(ConnectionError):
            for at in range(start, start + 2**17 if fault == "dropped" else end, 2**16):
                size = min(2**16, end - at)
                self.wfile.write(server.header[at : at + size].ljust(size, b"\0"))

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    path = write_gguf(tmp_path / "a.gguf", {"general.description": "." * 2_500_000}, **piece_keys())
    server.header, server.commit = path.read_bytes(), "a" * 40
    server.ranges, server.takes_ranges, server.faults, server.files = [], True, {}, {}
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    constants = huggingface_hub.constants
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_from_the_hub_only_the_header_is_fetched(hub, takes_ranges):
    hub.takes_ranges = takes_ranges
    tok = tw.load("owner/name/q4/model.gguf")
    assert (tok.name, tok.encode("ab").tokens) == ("model", ["<s>", "▁ab"])
    assert hub.ranges[0][0] == 0 and len(hub.ranges) <= 4
    assert hub.ranges[-1][1] <= 2 * len(hub.header)


def test_a_fetched_header_is_kept_until_the_repository_changes(hub, monkeypatch):
    def fetch():
        hub.ranges.clear()
        return tw.load("owner/name/model.gguf").token_to_id("bc")

    assert fetch() and hub.ranges
    assert fetch() and not hub.ranges
    hub.header, hub.commit = hub.header.replace(b"bc", b"cb"), "b" * 40
    assert fetch() is None and hub.ranges
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert fetch() is None and not hub.ranges


def test_faults_on_the_hub_are_named(hub):
    assert "unreachable" not in refusal("owner/name/other.gguf")
    hub.header = hub.header[:16] + struct.pack("<Q", 2**40)
    assert "truncated or damaged" in refusal("owner/name/model.gguf")
    assert len(hub.ranges) == 1


def test_a_repository_of_several_quantisations(hub, tmp_path, monkeypatch):
    names = ["README.md", "mmproj.gguf", "model.gguf", "q8.gguf"]
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: tmp_path / "empty")
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda *_, **__: names)
    tok = tw.load("owner/name")
    assert tok.encode("ab").tokens == ["<s>", "▁ab"]
    assert tok.notes == ["Of 2 model files, model.gguf was read."]


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_passing_faults_of_the_hub_are_retried(hub, takes_ranges):
    hub.takes_ranges = takes_ranges
    hub.faults = {"HEAD": [503, 429], "GET": [429, "dropped", 503, None, "dropped"]}
    assert tw.load("owner/name/model.gguf").encode("ab").tokens == ["<s>", "▁ab"]
    assert hub.faults == {"HEAD": [], "GET": []} and hub.ranges[1][0] == 2**17


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_hub_that_keeps_failing_is_not_a_missing_file(hub, method):
    hub.faults = {method: [503] * 50}
    message = refusal("owner/name/model.gguf")
    assert "HTTP 503" in message and "no such file" not in message
    assert len(hub.faults[method]) > 40


def test_a_kept_header_serves_at_once_while_the_hub_fails(hub):
    tw.load("owner/name/model.gguf")
    hub.faults = {"HEAD": [503] * 3}
    assert tw.load("owner/name/model.gguf").token_to_id("bc") and hub.faults["HEAD"] == [503] * 2


NUMBERS = sample_path("numbers-bpe").read_bytes()


@pytest.mark.parametrize(
    "files, token, note",
    [
        ({"model.gguf": None}, "bc", None),
        ({"config.json": b"{}", "model.gguf": None}, "bc", None),
        ({"Q8/model.gguf": None, "Q4/model.gguf": None}, "bc", "Q4/model.gguf was read"),
        ({"tokenizer/tokenizer.json": NUMBERS, "unet/a.gguf": None}, "ninety", "folder tokenizer"),
    ],
)
def test_a_repository_loads_again_offline(hub, monkeypatch, files, token, note):
    hub.files = files
    online = tw.load("owner/name")
    assert online.token_to_id(token)
    assert [note in text for text in online.notes] == ([True] if note else [])
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    offline = tw.load("owner/name")
    assert (offline.token_to_id(token), offline.notes) == (online.token_to_id(token), online.notes)
    assert "unreachable" in refusal("owner/other")


def test_several_tokenizers_in_subfolders_are_named(hub):
    hub.files = {"tokenizer/tokenizer.json": NUMBERS, "tokenizer_2/tokenizer.json": NUMBERS}
    message = refusal("owner/name")
    assert "“tokenizer” and “tokenizer_2”" in message and "'owner/name/tokenizer'" in message


def test_a_repository_without_a_config_loads_again_offline(hub, monkeypatch):
    hub.files = {"tokenizer.json": NUMBERS}
    size = len(tw.load("owner/name"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert len(tw.load("owner/name")) == size


def test_kept_files_follow_the_umask(hub, tmp_path):
    hub.files, before = {"model.gguf": None}, os.umask(0o002)
    try:
        tw.load("owner/name")
    finally:
        os.umask(before)
    kept = [path for path in (tmp_path / "assets").rglob("*") if path.is_file()]
    assert len(kept) == 3 and {path.stat().st_mode & 0o777 for path in kept} == {0o664}


@pytest.mark.parametrize("files", [{"model.gguf": None}, {"tokenizer.json": NUMBERS}])
@pytest.mark.parametrize("offline", [False, True])
def test_a_cache_that_cannot_be_written_is_still_read(hub, monkeypatch, files, offline):
    hub.files = files
    size = len(tw.load("owner/name"))

    def read_only(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    # After a new commit the client has something to write. Modes would not stop root.
    hub.commit = "b" * 40
    monkeypatch.setattr(os, "mkdir", read_only)
    monkeypatch.setattr(os, "replace", read_only)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", offline)
    assert len(tw.load("owner/name")) == size
