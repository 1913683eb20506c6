"""`save` in a folder that has files: nothing is lost, and the model's own files are heeded."""

import errno
import itertools
import json
import os
import shutil
import warnings
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import tokwidget as tw
from format_checks import make_folder
from resources import ROOT
from tiny_configs import WHITESPACE, added, bpe, config, wordlevel

TINY = config(bpe(["a", "b", "ab"], ["a b"]), pre_tokenizer=WHITESPACE)


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_a_tokenizer_is_replaced_only_on_request_and_whole(tmp_path):
    make_folder(tmp_path, added_tokens={"<old>": 3}, vocab={"x": 0}, generation_config={})
    (tmp_path / "chat_template.jinja").write_text("old")
    before = contents(tmp_path)
    with pytest.raises(tw.TokwidgetError, match=r"added_tokens\.json.* overwrite=True"):
        tw.load(TINY).save(tmp_path)
    assert contents(tmp_path) == before
    with pytest.warns(
        UserWarning, match="added_tokens.json, chat_template.jinja, vocab.*previous-tokenizer"
    ):
        tw.load(TINY).save(str(tmp_path), overwrite=True)
    assert set(contents(tmp_path)) == {
        "generation_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "previous-tokenizer",
    }
    del before["generation_config.json"]
    assert contents(tmp_path / "previous-tokenizer") == before
    with pytest.raises(tw.TokwidgetError, match="names a file"):
        tw.load(TINY).save(tmp_path / "tokenizer.json", overwrite=True)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize(("method", "calls"), [("write_bytes", 2), ("replace", 4)])
def test_a_failure_at_any_step_leaves_the_old_files(method, calls, failure, tmp_path, monkeypatch):
    tw.load(config(wordlevel(["[UNK]"]))).save(tmp_path)
    before, original = contents(tmp_path), getattr(Path, method)
    for failing in range(calls):
        numbers = itertools.count()

        def fail_once(*arguments, failing=failing, numbers=numbers):
            if next(numbers) == failing:
                raise failure
            return original(*arguments)

        monkeypatch.setattr(Path, method, fail_once)
        with pytest.raises((tw.TokwidgetError, KeyboardInterrupt)):
            tw.load(TINY).save(tmp_path, overwrite=True)
        assert contents(tmp_path) == before


def test_overwriting_deletes_no_file_that_is_not_a_tokenizers(tmp_path):
    tw.load(TINY).save(tmp_path)
    mine = ["additional_chat_templates/notes.md", "tekken.json/a", "vocab.txt", "vocab.json"]
    for name in [*mine, "additional_chat_templates/old.jinja"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('["my own words"]')
    with pytest.warns(UserWarning, match=r"replaces additional_chat_templates/old\.jinja, so"):
        tw.load(TINY).save(tmp_path, overwrite=True)
    assert all((tmp_path / name).exists() for name in mine)


def test_a_kill_at_any_step_leaves_a_tokenizer_or_says_where_the_old_one_is(tmp_path, monkeypatch):
    old = tw.load(ROOT / "tests" / "data" / "first-saved")
    folder, killed, original = old.save(tmp_path / "folder"), [], Path.replace

    def replace_and_copy(*arguments):
        """A kill runs no handler, so it leaves the folder as it is at that moment."""
        killed.append(shutil.copytree(folder, tmp_path / f"before-{len(killed)}"))
        original(*arguments)
        killed.append(shutil.copytree(folder, tmp_path / f"after-{len(killed)}"))

    with monkeypatch.context() as patched, pytest.warns(UserWarning, match="has moved"):
        patched.setattr(Path, "replace", replace_and_copy)
        tw.load(TINY).save(folder, overwrite=True)
    assert tw.load(killed[0]).chat_template == old.chat_template
    assert (len(tw.load(killed[-1])), tw.load(killed[-1]).chat_template) == (3, None)
    for state in killed[1:-1]:
        assert {"tokenizer.json", "tokenizer_config.json"} <= {p.name for p in state.iterdir()}
        with pytest.raises(tw.TokwidgetError, match="interrupted") as error:
            tw.load(state)
        (copy,) = state.glob(".*/old")
        assert str(copy) in str(error.value)
        assert (len(tw.load(copy)), tw.load(copy).chat_template) == (len(old), old.chat_template)
        with pytest.warns(UserWarning, match="has moved"):
            assert len(tw.load(tw.load(TINY).save(state, overwrite=True))) == 3
        assert len(tw.load(max(state.glob("previous-*")))) == len(old)


@pytest.mark.parametrize(
    ("model", "warning"),
    [
        ({"vocab_size": 3}, r"vocab_size in config\.json is 3, and the ids go up to 3"),
        (
            {"eos_token_id": 2},
            r"'<e>' \(id 3\): the eos token, but eos_token_id in config\.json is 2",
        ),
    ],
)
def test_a_model_config_that_no_longer_fits_is_a_warning(model, warning, tmp_path):
    source = TINY | {"added_tokens": [added(3, "<e>", special=True)]}
    tok = tw.load(source | {"role_to_token": {"eos": "<e>"}})
    with pytest.warns(UserWarning, match=warning):
        tok.save(make_folder(tmp_path / "misfit", config=model))
    fitting = {"model_type": "llama", "vocab_size": 8, "eos_token_id": 3}
    with warnings.catch_warnings(action="error"):
        tok.save(make_folder(tmp_path / "fit", config=fitting))


def test_a_config_that_overrules_the_tokenizer_is_refused_or_warned_of_ahead(tmp_path):
    model = make_folder(tmp_path / "model", config={"model_type": "qwen2"})
    with pytest.raises(tw.TokwidgetError, match=r"config\.json in .* gives other ids"):
        tw.load(TINY).save(model)
    assert list(contents(model)) == ["config.json"]
    make_folder(model, tokenizer=TINY)
    with pytest.warns(UserWarning, match="config.json of its qwen2 model.* gives other ids"):
        tw.load(model).save(tmp_path / "apart")
    tok = tw.load(model, as_transformers=True)
    assert (
        AutoTokenizer.from_pretrained(tok.save(model, overwrite=True))("ab a").input_ids
        == tok.encode("ab a").ids
    )


@pytest.mark.filterwarnings("ignore:.*has moved")
def test_a_template_that_was_never_read_is_kept_each_time(tmp_path):
    for template in ("first", "second"):
        make_folder(tmp_path, tokenizer=TINY, tokenizer_config={"chat_template": template})
        tw.load(tmp_path / "tokenizer.json").save(tmp_path, overwrite=True)
    kept = [tw.load(folder).chat_template for folder in sorted(tmp_path.glob("previous-*"))]
    assert (tw.load(tmp_path).chat_template, kept) == (None, ["first", "second"])
    tw.load(tmp_path).save(tmp_path, overwrite=True)
    assert len(list(tmp_path.glob("previous-*"))) == 2


def test_a_linked_file_is_kept_whole_and_its_target_stays(tmp_path):
    folder = tw.load(TINY).save(tmp_path / "snapshot")
    (tmp_path / "blob").write_text("linked")
    (folder / "chat_template.jinja").symlink_to("../blob")
    with pytest.warns(UserWarning, match="has moved"):
        tw.load(TINY).save(folder, overwrite=True)
    assert tw.load(folder / "previous-tokenizer").chat_template == (tmp_path / "blob").read_text()


@pytest.mark.parametrize("held", ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"])
def test_a_file_held_open_on_windows_leaves_the_folder_as_it_was(held, tmp_path, monkeypatch):
    folder = tw.load(ROOT / "tests" / "data" / "first-saved").save(tmp_path)
    before = contents(folder)

    def denying(function):
        def denied(*paths, **options):
            if folder / held in map(Path, paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            return function(*paths, **options)

        return denied

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, denying(getattr(os, name)))
    with pytest.raises(tw.TokwidgetError, match="Nothing was changed"):
        tw.load(TINY).save(folder, overwrite=True)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["a" * 300, "a" * 300 + "/b", "a\0"])
def test_a_name_that_no_folder_can_have(name, tmp_path):
    with pytest.raises(tw.TokwidgetError, match=r"shorter name|zero byte"):
        tw.load(TINY).save(tmp_path / name)
    assert not contents(tmp_path)


def test_the_embedding_config_follows_the_saved_tokenizer(tmp_path):
    stated = {"max_seq_length": 4, "do_lower_case": True, "other": 0.5}
    tok = tw.load(make_folder(tmp_path, tokenizer=TINY, sentence_bert_config=stated))
    with warnings.catch_warnings(action="error"):
        tok.save(tmp_path, overwrite=True)
    with pytest.warns(UserWarning, match='"max_seq_length": 3'):
        tw.edit(tok, model_max_length=3, normalizer=None).save(tmp_path, overwrite=True)
    written = json.loads((tmp_path / "sentence_bert_config.json").read_text())
    assert written == {"max_seq_length": 3, "do_lower_case": False, "other": 0.5}
