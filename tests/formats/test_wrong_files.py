import copy
import errno
import gzip
import json
from unittest.mock import MagicMock

import huggingface_hub
import pytest
from huggingface_hub import errors

import resources
import tokwidget as tw
from format_checks import make_folder
from tokwidget.formats import files, sources
from tokwidget.samples import sample_path

TEXT = sample_path("french-bpe").read_text(encoding="utf-8")
FRENCH = json.loads(TEXT)
ODD_VALUES = [None, True, -1, 2**70, 1.5, float("nan"), "", "x\ud800", [], [[]], {}, {"a": []}]


def changed(**parts):
    return json.dumps(FRENCH | parts)


def with_model(**parts):
    return changed(model=FRENCH["model"] | parts)


def nested(depth):
    return {"type": "Sequence", "normalizers": [nested(depth - 1)] if depth else []}


def refusal(source, **options):
    with pytest.raises(tw.TokwidgetError) as caught:
        tw.load(source, **options)
    message = str(caught.value)
    assert len(message) < 400
    assert "\n" not in message
    return message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    "text",
    [
        changed(comment="an unknown key"),
        TEXT.replace("\n", "\r\n"),
        "\n" + TEXT,
        f"tokenizer.json\n\n```json\n{TEXT}```\n",
        "".join(f"| {line} | |\r\n" for line in TEXT.splitlines()),
    ],
    ids=["extra key", "CRLF", "blank line", "fenced", "table"],
)
def test_saved_form_changes_nothing(text, encoding, tmp_path):
    (tmp_path / "saved").write_bytes(text.encode(encoding))
    assert tw.load(tmp_path / "saved").encode("ça déteste").tokens == ["ça", "déteste"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_form_of_line_files(encoding, tmp_path):
    words, pairs = tmp_path / "words", tmp_path / "pairs"
    make_folder(words)
    (words / "vocab.txt").write_bytes("[UNK]\r\n[CLS]\r\n[SEP]\r\nж\r\n".encode(encoding))
    assert tw.load(words).encode("ж z").ids == [1, 3, 0, 2]
    make_folder(pairs, vocab={"Ġ": 0, "a": 1, "Ġa": 2})
    (pairs / "merges.txt").write_bytes("#version: 0.2\r\nĠ a \r\n\r\n".encode(encoding))
    assert tw.load(pairs).encode("a a").ids == [1, 2]


WRONG_FILES = {
    "Git LFS": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "HTML": "\n<!DOCTYPE html>\n<html>" + "secret " * 999,
    "empty": "",
    "truncated": TEXT[: len(TEXT) // 2],
    "invalid JSON at line 3": TEXT.replace('"truncation": null', '"truncation": None'),
    "archive": gzip.compress(TEXT.encode()),
    "UTF-8": TEXT.encode("latin-1"),
    "Keras": json.dumps({"class_name": "Tokenizer", "config": {"word_index": "{}"}}),
    "MidiTok": json.dumps({"config": {}, "tokenization": "REMI", "miditok_version": "3"}),
    "config.json": json.dumps({"model_type": "bert", "tokenizer_class": "BertTokenizer"}),
    "not a tokenizer": "[1, 2]",
    "no `model`": json.dumps({"hello": 1}),
    "merge names the token 'zz'": with_model(merges=[["zz", "a"]]),
    "merge names the token 'GG'": with_model(merges=["G G"]),
    "merge 2": with_model(merges=["o u", "a b c"]),
    "unknown type 'Magic'": changed(normalizer={"type": "Magic"}),
    "unknown type 'Morfessor'": with_model(type="Morfessor"),
    "pattern": changed(pre_tokenizer={"type": "Split", "pattern": {"Regex": "(a"}}),
    "the id of 'a' is -1": with_model(vocab={"a": -1}, merges=[]),
    "the id of 'a' is 4000000000": with_model(vocab={"a": 4 * 10**9}, merges=[]),
    "absurdly large": TEXT.replace('"id": 0', '"id": 1' + "0" * 5000),
    "surrogate": with_model(vocab={"\ud800": 0}, merges=[]),
    "one character": changed(pre_tokenizer={"type": "Metaspace", "replacement": "__"}),
    "character map": changed(
        normalizer={"type": "Precompiled", "precompiled_charsmap": "AAQAAAAA"}
    ),
    "version '3.0'": changed(version="3.0"),
    "limit of 32": changed(normalizer=nested(40)),
    "nested too deeply": '{"a":' * 100_000,
}


@pytest.mark.parametrize("cause", WRONG_FILES)
def test_wrong_file(cause, tmp_path_factory):
    content = WRONG_FILES[cause]
    path = tmp_path_factory.mktemp("wrong") / "tokenizer.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    for source in (path, path.parent):
        message = refusal(source)
        assert cause in message
        assert path.parent.name in message


def test_every_cut_is_called_truncated(tmp_path):
    data = TEXT.encode()
    for size in [*range(1, 200), data.index("ç".encode()) + 1, len(data) - 2]:
        (tmp_path / "t.json").write_bytes(data[:size])
        assert "ends too early" in refusal(tmp_path / "t.json"), size


def test_file_size_limit(tmp_path):
    with (tmp_path / "weights.bin").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    assert "256 MiB" in refusal(tmp_path / "weights.bin")


def test_incomplete_folders(tmp_path):
    assert "no tokenizer.json" in refusal(tmp_path)
    make_folder(tmp_path, tokenizer_config={"tokenizer_class": "GPT2Tokenizer"})
    assert "vocab.json" in refusal(tmp_path)
    make_folder(tmp_path, vocab={"a": 0})
    assert "merges.txt" in refusal(tmp_path)


def test_merges_cut_at_a_line_end_are_noted(tmp_path):
    make_folder(tmp_path, vocab={"Ġ": 0, "a": 1, "Ġa": 2, "Ġaa": 3})
    (tmp_path / "merges.txt").write_text("Ġ a\n", encoding="utf-8")
    assert any("truncated" in note for note in tw.load(tmp_path).notes)


def test_prose_is_no_vocabulary(tmp_path):
    (tmp_path / "notes.txt").write_text("Some\nlines of\nprose\n")
    assert "not a tokenizer" in refusal(tmp_path / "notes.txt")


def test_misspelt_names(tmp_path):
    assert "Did you mean 'french-bpe'" in refusal("french_bpe")
    make_folder(tmp_path, tokenizer=FRENCH)
    assert "Did you mean 'tokenizer.json'" in refusal(str(tmp_path / "tokeniser.json"))
    assert "json.loads" in refusal(TEXT)
    for name in ("a\0b", "~a\0b", "~nobody-at-all/x"):
        assert "no such file" in refusal(name)


def test_a_hub_name_may_resemble_a_sample(tmp_path, monkeypatch):
    make_folder(tmp_path, tokenizer=FRENCH)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: tmp_path)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda *_, **__: ["tokenizer.json"])
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    assert tw.load("owner/french-bpe").name == "french-bpe"


def test_options_that_do_not_apply():
    assert "rank file" in refusal("french-bpe", pattern="a")
    assert "Hub name" in refusal("french-bpe", revision="main")
    with pytest.raises(TypeError):
        tw.load("french-bpe", name=3)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (errors.GatedRepoError, "gated"),
        (errors.RepositoryNotFoundError, "no such file, folder, sample or Hub repository"),
        (errors.RevisionNotFoundError, "no revision"),
        (errors.HfHubHTTPError, "unreachable"),
    ],
)
def test_hub_faults(kind, cause, monkeypatch):
    def fail(*_, **__):
        raise kind("long " * 999, response=MagicMock())

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail)
    assert cause in refusal("owner/name")


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS, errno.ENOSPC])
def test_a_hub_cache_that_cannot_be_written(code, monkeypatch):
    download = MagicMock(side_effect=OSError(code, "Cannot write"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert "HF_HOME" in refusal("owner/name")


def test_offline_mode_uses_the_cache(monkeypatch):
    resources.hub("google-bert/bert-base-cased")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert tw.load("google-bert/bert-base-cased").vocab_size == 28996
    assert "HF_HUB_OFFLINE" in refusal("owner/never-downloaded")


def spoiled_copies(node):
    """The value with each part in turn replaced by each odd value."""
    yield from ODD_VALUES
    keys = list(node) if isinstance(node, dict) else range(len(node)) if type(node) is list else []
    is_table = len(keys) > 20 or isinstance(node, list)
    for key in keys[:2] if is_table else keys:
        for value in spoiled_copies(node[key]):
            spoiled = copy.copy(node)
            spoiled[key] = value
            yield spoiled


def test_no_malformed_value_escapes_as_another_error():
    configs = [json.loads(sample_path(name).read_text(encoding="utf-8")) for name in tw.SAMPLES]
    for version in "12":
        with resources.shared(f"conformance/format-{version}.jsonl").open(encoding="utf-8") as file:
            configs += [json.loads(line)["tokenizer"] for line in file]
    seen, refused = set(), 0
    for config in configs:
        for key, part in config.items():
            shape = (key, *part, part.get("type")) if isinstance(part, dict) else (key, type(part))
            for value in () if shape in seen else spoiled_copies(part):
                try:
                    sources.read(config | {key: value})
                except tw.TokwidgetError as error:
                    assert len(str(error).encode()) < 300
                    refused += 1
            seen.add(shape)
    assert refused > 1000
