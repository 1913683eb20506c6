"""A tokenizer.json with the files beside it."""

import json

import pytest

import tokwidget as tw
from format_checks import make_folder
from tokwidget.formats import sources
from tokwidget.samples import sample_path

FRENCH = json.loads(sample_path("french-bpe").read_text(encoding="utf-8"))
SIZE = len(FRENCH["model"]["vocab"])


def test_roles_and_lengths(tmp_path):
    config = {
        "pad_token": {"__type": "AddedToken", "content": "[PAD]"},
        "extra_special_tokens": {"image_token": "[MASK]"},
        "add_bos_token": True,
        "model_max_length": 2,
        "truncation_side": "left",
        "padding_side": "left",
    }
    roles = {"cls_token": "[CLS]"}
    tok = tw.load(
        make_folder(tmp_path, tokenizer=FRENCH, tokenizer_config=config, special_tokens_map=roles)
    )
    assert tok.special_tokens == {"unk": "[UNK]", "pad": "[PAD]", "cls": "[CLS]", "image": "[MASK]"}
    assert tok.encode("je suis sourd", truncation=True).tokens == ["suis", "sourd"]
    assert tok.encode("je", padding=True, max_length=2).tokens == ["[PAD]", "je"]


def test_class_gives_the_roles_that_the_files_leave_out(tmp_path):
    config = {"mask_token": None}
    make_folder(tmp_path, tokenizer=FRENCH, tokenizer_config=config, config={"model_type": "bert"})
    roles = {"unk": "[UNK]", "sep": "[SEP]", "pad": "[PAD]", "cls": "[CLS]"}
    assert tw.load(tmp_path).special_tokens == roles
    (tmp_path / "config.json").write_text("{")
    assert tw.load(tmp_path).special_tokens == {"unk": "[UNK]"}


@pytest.mark.parametrize("limit", [10**30, 1e30, None, -1])
def test_no_length_limit(limit, tmp_path):
    make_folder(tmp_path, tokenizer=FRENCH, tokenizer_config={"model_max_length": limit})
    assert sources.read(tmp_path).model_max_length is None


def test_added_tokens_come_from_side_files(tmp_path):
    tok = tw.load(make_folder(tmp_path, tokenizer=FRENCH, added_tokens={"zut": SIZE}))
    assert tok.encode("je zut").ids == [tok.token_to_id("je"), SIZE]
    assert "'zut'" in tok.notes[0]


def test_tokenizer_json_wins_conflicts(tmp_path):
    listed = {"7": {"content": "[CLS]", "special": True}, "8": {"content": "<new>"}}
    config = {"added_tokens_decoder": listed, "eos_token": "</s>", "sep_token": "[SEP]"}
    make_folder(
        tmp_path,
        tokenizer=FRENCH,
        tokenizer_config=config,
        special_tokens_map={"sep_token": "[CLS]"},
    )
    tok = tw.load(tmp_path)
    assert (tok.token_to_id("[CLS]"), tok.token_to_id("<new>")) == (1, None)
    assert tok.special_tokens["sep"] == "[SEP]"
    conflicting = sorted(token for token, _ in sources.read(tmp_path).remarks.conflicts)
    assert conflicting == ["</s>", "<new>", "[CLS]", "[CLS]"]


def test_chat_templates(tmp_path):
    named = [{"name": "default", "template": "a"}, {"name": "rag", "template": "b"}]
    make_folder(tmp_path, tokenizer=FRENCH, tokenizer_config={"chat_template": named})
    assert sources.read(tmp_path).chat_templates == {"default": "a", "rag": "b"}
    (tmp_path / "chat_template.jinja").write_bytes(b"\xef\xbb\xbfc\r\nd")
    (tmp_path / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates" / "tool_use.jinja").write_text("e")
    assert sources.read(tmp_path).chat_templates == {"default": "c\nd", "tool_use": "e"}


def test_names(tmp_path):
    folder = make_folder(tmp_path / "mine", tokenizer=FRENCH, other=FRENCH)
    sources = (folder, folder / "tokenizer.json", str(folder / "other.json"), FRENCH)
    assert [tw.load(source).name for source in sources] == ["mine", "mine", "other", "tokenizer"]
    assert tw.load(folder, name="given").name == "given"


def test_repeated_and_trailing_blank_lines_of_a_word_list(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na\n\u2028b\na\n \n\n", encoding="utf-8")
    tokenizer = sources.read(tmp_path)
    assert tokenizer.model.vocab == {"[UNK]": 0, "\u2028b": 2, "a": 3}
    assert tokenizer.remarks.shadowed == (("a", 1),)


def test_names_that_are_not_strings():
    summary = tw.stats({8000: FRENCH, ("a", 1): FRENCH}, ["zut"]).summary
    assert list(summary.index) == ["8000", "('a', 1)"]


@pytest.mark.parametrize(
    "config",
    [
        FRENCH,
        {"tokenizer_class": "Wav2Vec2CTCTokenizer"},
        {"word_delimiter_token": "|", "unk_token": "?"},
    ],
    ids=["whole", "class", "roles"],
)
def test_a_config_is_one_tokenizer(config):
    assert tw.stats(config, ["a"]).summary.documents.tolist() == [1]
