"""`audit` holds a folder's settings against its model's configs."""

import json

import pytest

import tokwidget as tw
from format_checks import make_folder
from tokwidget.samples import sample_path

FRENCH = json.loads(sample_path("french-bpe").read_text(encoding="utf-8"))
SIZE = len(FRENCH["model"]["vocab"])
ROLES = {"bos_token": "[CLS]", "eos_token": "[SEP]", "pad_token": "[PAD]"}
IDS = {token["content"]: token["id"] for token in FRENCH["added_tokens"]}
BOS, EOS, PAD = map(IDS.get, ROLES.values())


def conflicts(folder, **contents):
    make_folder(folder, tokenizer=FRENCH, **{"tokenizer_config": ROLES} | contents)
    return list(tw.audit(folder).query("finding == 'config_conflict'").itertuples())


@pytest.mark.parametrize(
    ("contents", "id", "words"),
    [
        ({"tokenizer_config": ROLES | {"pad_token": "[SEP]"}}, EOS, "both the pad and the eos"),
        ({"config": {"vocab_size": SIZE - 1}}, SIZE - 1, "no embedding row"),
        ({"config": {"text_config": {"vocab_size": 7}}}, 7, "config.json is 7"),
        ({"config": {"eos_token_id": BOS}}, EOS, f"eos_token_id in config.json is {BOS} (“[CLS]”)"),
        ({"config": {"bos_token_id": 999}}, BOS, "999 (no token)"),
        ({"generation_config": {"eos_token_id": [BOS, PAD]}}, EOS, "generation_config.json"),
        ({"generation_config": {"pad_token_id": EOS}}, PAD, "pad_token_id"),
    ],
)
def test_a_conflict_is_found(contents, id, words, tmp_path):
    (row,) = conflicts(tmp_path, **contents)
    assert row.id == id
    assert words in row.detail


@pytest.mark.parametrize(
    "config",
    [
        {"vocab_size": SIZE, "bos_token_id": BOS, "eos_token_id": EOS, "pad_token_id": PAD},
        {"vocab_size": SIZE + 64, "eos_token_id": [PAD, EOS], "pad_token_id": -1},
        {"vocab_size": None, "eos_token_id": "2", "text_config": []},
        [],
    ],
)
def test_configs_that_agree_or_say_nothing(config, tmp_path):
    assert not conflicts(tmp_path, config=config, generation_config=config)
