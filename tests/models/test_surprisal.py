import math

import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from resources import hub
from tokwidget.models import predictor
from torch_models import OTHER, TEXT, real, tiny, tiny_tokenizer, torch


def plain_bits(model, ids, start=0):
    """Of `ids[start + 1:]`."""
    with torch.no_grad():
        chances = model(torch.tensor([ids[:-1]])).logits[0].double().log_softmax(-1)
    return -chances[range(len(ids) - 1), ids[1:]][start:].sum().item() / math.log(2)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "gemma2", "opt", "mamba"])
@pytest.mark.parametrize("positions", [2048, 7])
def test_it_equals_the_plain_loop(kind, positions, monkeypatch):
    monkeypatch.setattr(predictor, "_MOST_POSITIONS", positions)
    tok, model = tiny_tokenizer(), tiny(kind, initializer_range=0.5)
    texts = [TEXT, OTHER, TEXT[4:], "é", "the pier", OTHER[2:]]
    expected = [plain_bits(model, [0, *tok.encode(t, add_special_tokens=False).ids]) for t in texts]
    assert tok.token_to_id("<s>") == 0
    np.testing.assert_allclose(tw.surprisal(tok, model, texts).bits, expected, rtol=1e-5)


def test_gpt2_starts_from_its_eos():
    name, text = "distilbert/distilgpt2", "The ferry leaves at nine. नमस्ते"
    tok, model = tw.load(hub(name)), real(name)
    (row,) = tw.surprisal(tok, model, [text]).itertuples()
    assert row.bits == pytest.approx(plain_bits(model, [50256, *tok.encode(text).ids]), rel=1e-5)
    assert (row.tokens, row.bytes, row.lost) == (tok.count(text), len(text.encode()), 0)
    assert row.bits_per_byte == row.bits / row.bytes
    guesses = predictor.Predictor(tok, model).guesses(tok.encode("New York City").ids, 1)
    assert (guesses.rank, tok.decode([guesses.likeliest[0][0]])) == (1, " York")


def test_a_long_document_goes_in_windows_and_its_logits_in_blocks(monkeypatch):
    monkeypatch.setattr(predictor, "_MOST_POSITIONS", 16)
    tok, model, text = tiny_tokenizer(), tiny("gpt2", initializer_range=0.5), f"{TEXT} {OTHER} " * 4
    ids = [0, *tok.encode(text, add_special_tokens=False).ids]
    assert len(ids) > 2 * 64
    expected = plain_bits(model, ids[:65]) + sum(
        plain_bits(model, ids[start : start + 65], 32) for start in range(32, len(ids) - 33, 32)
    )
    held = []
    model.lm_head.register_forward_hook(lambda _, __, out: held.append(out[..., 0].numel()))
    assert tw.surprisal(tok, model, [text]).bits.item() == pytest.approx(expected, rel=1e-5)
    assert max(held) == 16


@pytest.mark.parametrize("repeats", [1, 4])
def test_a_guess_comes_from_the_run_that_gives_its_bits(repeats, monkeypatch):
    """In bfloat16, what is rounded depends on the length of the input."""
    monkeypatch.setattr(predictor, "_MOST_POSITIONS", 16)
    monkeypatch.setattr(predictor, "_LIKELIEST", 10_000)
    tok, model = tiny_tokenizer(), tiny("llama", initializer_range=0.5).bfloat16()
    ids, own = tok.encode(f"{TEXT} {OTHER} " * repeats).ids, predictor.Predictor(tok, model)
    runs = []
    model.register_forward_pre_hook(
        lambda _, __, given: runs.append(given["input_ids"].tolist()), with_kwargs=True
    )
    bits, scoring = own.bits(ids), runs[:]
    for at in range(0, len(ids), 7):
        chance = dict(own.guesses(ids, at).likeliest)[ids[at]]
        assert -math.log2(chance) == pytest.approx(bits[at], abs=1e-4)
        assert runs[-1] in scoring


def test_rows_have_the_corpus_labels_groups_and_losses():
    tok = tw.edit(tiny_tokenizer(), normalizer=[{"type": "NFD"}, {"type": "StripAccents"}])
    frame = pd.DataFrame({"text": ["thé pier", None, ""], "lang": list("aba")}, index=[7, 3, 5])
    model = tiny("gpt2").train()
    rows = tw.surprisal(tok, model, frame, by="lang")
    assert list(rows) == ["group", "tokens", "bytes", "lost", "bits", "bits_per_byte"]
    assert (rows.index.tolist(), rows.group.tolist()) == ([7, 3, 5], list("aba"))
    assert rows.lost.tolist() == [1, 0, 0]
    assert rows.bits_per_byte.isna().tolist() == [False, True, True]
    assert model.training and rows.equals(tw.surprisal(tok, model.eval(), frame, by="lang"))
    dd = pytest.importorskip("dask.dataframe")
    lazy = tw.surprisal(tok, model, dd.from_pandas(frame, 2, sort=False), by="lang")
    np.testing.assert_allclose(lazy.compute().bits, rows.bits)


@pytest.mark.parametrize(
    "kind, auto",
    [("bert", "MaskedLM"), ("bert", "CausalLM"), ("t5", "Seq2SeqLM"), ("gpt2", "")],
)
def test_a_model_that_is_not_causal_is_refused(kind, auto):
    with pytest.raises(tw.TokwidgetError, match="not a causal language model"):
        tw.surprisal(tiny_tokenizer(), tiny(kind, auto), [TEXT])


def test_an_extended_tokenizer_needs_an_adapted_model():
    with pytest.raises(tw.TokwidgetError, match="adapt_model"):
        tw.surprisal(tw.edit(tiny_tokenizer(), add=["tidewrack"]), tiny("gpt2"), [TEXT])
