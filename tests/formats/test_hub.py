"""Folders and files inside a Hub repository, and a cache without a connection."""

import json
import shutil
from fnmatch import fnmatchcase

import huggingface_hub
import pytest

import resources
import tokwidget as tw
from format_checks import make_folder, train_pieces
from tokwidget.samples import sample_path

FRENCH = json.loads(sample_path("french-bpe").read_text(encoding="utf-8"))
BERT = "google-bert/bert-base-cased"


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """Stands in for the client on the repository `owner/name`, and lists what was downloaded."""
    remote, cache = make_folder(tmp_path / "remote", tokenizer=FRENCH), tmp_path / "cache"
    make_folder(remote / "text [1]", tokenizer=FRENCH, tokenizer_config={"eos_token": "[SEP]"})
    make_folder(remote / "words", tokenizer_config={"do_lower_case": False})
    (remote / "words/vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nA\n")
    (remote / "spiece.model").write_bytes(train_pieces(model_type="char"))
    for weights in ("model.safetensors", "words/word2vec.model"):
        (remote / weights).write_bytes(b"weights")
    names = [path.relative_to(remote).as_posix() for path in remote.rglob("*.*")]
    got = set()

    def snapshot_download(repository, allow_patterns, **_):
        assert repository == "owner/name"
        for name in names:
            if any(fnmatchcase(name, pattern) for pattern in allow_patterns):
                (cache / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(remote / name, cache / name)
                got.add(name)
        return cache

    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda *_, **__: names)
    return got


@pytest.mark.parametrize(
    ("inside", "name", "files"),
    [
        ("", "name", ["tokenizer.json"]),
        ("/text [1]/", "text [1]", ["text [1]/tokenizer.json", "text [1]/tokenizer_config.json"]),
        ("/text [1]/tokenizer.json", "text [1]", ["text [1]/tokenizer.json"]),
        ("/spiece.model", "name", ["spiece.model"]),
        ("/words", "words", ["words/tokenizer_config.json", "words/vocab.txt"]),
        ("/words/vocab.txt", "words", ["words/tokenizer_config.json", "words/vocab.txt"]),
    ],
)
def test_a_path_inside_a_repository(inside, name, files, fetched):
    tok = tw.load(f"owner/name{inside}")
    assert (tok.name, sorted(fetched)) == (name, files)
    assert (tok.special_tokens.get("eos") == "[SEP]") == ("text [1]/tokenizer_config.json" in files)


@pytest.mark.parametrize("inside", ["nowhere", "nothing.json", "model.safetensors"])
def test_a_path_that_holds_no_tokenizer(inside, fetched):
    with pytest.raises(tw.TokwidgetError, match="no tokenizer there"):
        tw.load(f"owner/name/{inside}")
    assert "model.safetensors" not in fetched


def test_paths_on_the_hub(caplog):
    resources.hub(BERT)
    with pytest.raises(tw.TokwidgetError, match="no tokenizer there"):
        tw.load(f"{BERT}/nowhere")
    assert "No files matched" not in caplog.text
    assert tw.load(f"{BERT}/vocab.txt").encode("Hello").tokens == ["[CLS]", "Hello", "[SEP]"]


def test_a_partial_cache_loads_offline(tmp_path, monkeypatch):
    resources.hub(BERT)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    files = ["tokenizer.json", "tokenizer_config.json"]
    folder = huggingface_hub.snapshot_download(BERT, allow_patterns=files)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    tok = tw.load(BERT)
    assert (tok.vocab_size, tok.notes) == (28996, [])
    (tmp_path / folder / files[1]).unlink()
    with pytest.raises(tw.TokwidgetError, match=f"cache lacks {files[1]}") as error:
        tw.load(BERT)
    assert tw.load(str(error.value).rpartition("load ")[2].rstrip(".")).vocab_size == 28996


def test_a_cache_that_never_listed_the_repository_is_not_taken_for_whole(tmp_path, monkeypatch):
    resources.hub(BERT)
    huggingface_hub.hf_hub_download(BERT, "tokenizer.json", cache_dir=tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(tw.TokwidgetError, match=r"cache lacks tokenizer_config\.json"):
        tw.load(BERT)
