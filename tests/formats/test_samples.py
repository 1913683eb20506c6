import json

import pytest
import tokenizers

import resources
import tokwidget as tw
from format_checks import assert_decodes_alike, awkward_texts
from tokwidget import samples
from tokwidget.formats import sources

REQUIRED_IDS = [
    ("protein-wordpiece", "M K T", [25, 17, 2, 6, 24]),
    ("protein-wordpiece", "MKT", [25, 23, 24]),
    ("french-bpe", "Waouf! zut", [37, 5, 0, 28, 27]),
    ("numbers-bpe", "twenty-one Two", [55, 0, 49, 0, 17, 11]),
    ("gujarati-tts", "કે મ", [0, 9, 0, 2, 0, 59, 0, 7, 0]),
    ("gujarati-tts", "2024", []),
    ("arabic-ctc", "kaataba bb", [-1, 14, -1, -1, -1, -1, 20]),
]


@pytest.mark.parametrize(("name", "text", "ids"), REQUIRED_IDS)
def test_bundled_sample(name, text, ids):
    tok = tw.load(name)
    assert tok.name == name
    assert tok.encode(text).ids == ids


@pytest.mark.parametrize(("name", "text", "ids"), REQUIRED_IDS)
def test_pasted_sample_is_recognised_by_content(name, text, ids, tmp_path):
    path = tmp_path / "pasted"
    path.write_bytes(resources.shared(f"samples/{name}.txt").read_bytes())
    assert tw.load(path).encode(text).ids == ids


def test_ctc_config_without_its_vocabulary():
    tok = tw.load("arabic-ctc")
    assert tok.encode("kaataba bb").tokens == ["k", "aa", "t", "a", "b", "a", "bb"]
    assert any("vocab.json" in note for note in tok.notes)
    assert tok.special_tokens == {"bos": "<s>", "eos": "</s>", "unk": "[UNK]", "pad": "[PAD]"}
    with pytest.raises(tw.TokwidgetError):
        tok.decode([-1])


@pytest.mark.parametrize("name", [name for name in tw.SAMPLES if name != "arabic-ctc"])
def test_sample_equals_tokenizers(name):
    config = json.loads(samples.sample_path(name).read_text(encoding="utf-8"))
    tok = tw.load(config)
    config["model"] = {"type": "WordLevel", "unk_token": "<unk>"} | config["model"]
    reference = tokenizers.Tokenizer.from_str(json.dumps(config))
    example = samples.example_text(sources.read(name))
    for text in [example, *awkward_texts(config["model"]["vocab"], 60)]:
        actual, expected = tok.encode(text, example), reference.encode(text, example)
        assert (actual.ids, actual.tokens) == (expected.ids, expected.tokens), text
        assert (actual.offsets, actual.type_ids) == (expected.offsets, expected.type_ids), text
        assert_decodes_alike(tok, reference, actual.ids)


@pytest.mark.parametrize("name", tw.SAMPLES)
def test_example_text_loses_nothing(name):
    spec = sources.read(name)
    stats = tw.stats(name, [samples.example_text(spec)], progress=False)
    assert stats.summary.loc[name, "tokens"] > 5 and stats.lost.empty
    # Without a vocabulary, the rate cannot be told.
    expected = float("nan") if spec.lacks_vocabulary else 0
    assert stats.summary.loc[name, "lost_rate"] == pytest.approx(expected, nan_ok=True)
