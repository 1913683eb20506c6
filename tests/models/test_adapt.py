"""After `adapt_model`, saving and loading again, surviving tokens have the original's logits."""

import copy
import shutil

import pytest

import tokwidget as tw
from resources import corpus, hub
from torch_models import (
    OTHER,
    ROLES,
    TEXT,
    auto_class,
    real,
    tiny,
    tiny_tokenizer,
    torch,
    transformers,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NEW_WORDS = ["tidewrack ebbtide spindrift, tidewrack ebbtide spindrift"] * 5
WAV2VEC2 = {
    "conv_dim": (8, 8),
    "conv_kernel": (4, 2),
    "conv_stride": (2, 2),
    "num_conv_pos_embeddings": 4,
    "num_conv_pos_embedding_groups": 2,
}


def outputs(model, ids):
    ids, config = torch.tensor([ids]), model.config
    noise = torch.Generator().manual_seed(0)
    inputs = {"input_ids": ids}
    if model.main_input_name == "input_values":
        inputs = {"input_values": torch.randn(1, 400, generator=noise)}
    elif model.main_input_name == "input_features":
        shape = (1, config.num_mel_bins, 2 * config.max_source_positions)
        inputs = {"input_features": torch.randn(shape, generator=noise)}
    if config.is_encoder_decoder:
        inputs["decoder_input_ids"] = ids
    with torch.no_grad():
        return model(**inputs)[0]


def check_round_trip(model, auto, old, new, folder, text=TEXT):
    """Gives the model as it was loaded again."""
    pairs = [
        (old.token_to_id(token), id)
        for id, token in new.vocab().token.items()
        if old.token_to_id(token) is not None
    ]
    was, now = map(list, zip(*pairs, strict=True))
    ids = old.encode(text).ids
    expected, tied = outputs(model, ids), ties(model)
    assert tw.adapt_model(model, old, new) is model
    model.save_pretrained(folder)
    new.save(folder)
    again, report = auto_class(auto).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    assert ties(model) == ties(again) == tied
    new_ids = [dict(pairs)[id] for id in ids]
    assert (
        transformers.AutoTokenizer.from_pretrained(folder)(text).input_ids == new.encode(text).ids
    )
    for each in (model, again):
        result = outputs(each, new_ids)
        if auto.endswith(("LM", "Seq2Seq", "CTC")):
            assert result.shape[-1] >= len(new)
            torch.testing.assert_close(result[..., now], expected[..., was], atol=1e-4, rtol=1e-5)
        else:
            torch.testing.assert_close(result, expected)
    shutil.rmtree(folder)
    return again


def ties(model):
    names = {}
    for name, tensor in model.named_parameters(remove_duplicate=False):
        names.setdefault(tensor.data_ptr(), set()).add(name)
    return sorted(map(sorted, names.values()))


def changed(tok):
    """Fewer old tokens, under other ids, and some new ones."""
    return tw.extend(tw.prune(tok, [TEXT]), NEW_WORDS, 12)


@pytest.mark.parametrize(
    "kind, auto, settings",
    [
        ("gpt2", "CausalLM", {}),
        ("llama", "CausalLM", {}),
        ("llama", "CausalLM", {"tie_word_embeddings": True}),
        ("qwen3", "CausalLM", {"vocab_size": 384}),
        ("gemma2", "CausalLM", {}),
        ("phi", "CausalLM", {}),
        ("gpt_neox", "CausalLM", {}),
        ("gptj", "CausalLM", {}),
        ("opt", "CausalLM", {}),
        ("mamba", "CausalLM", {}),
        ("bert", "MaskedLM", {}),
        ("bert", "MaskedLM", {"tie_word_embeddings": False}),
        ("roberta", "MaskedLM", {}),
        ("distilbert", "MaskedLM", {}),
        ("albert", "MaskedLM", {}),
        ("deberta-v2", "MaskedLM", {}),
        ("t5", "Seq2SeqLM", {}),
        ("bart", "Seq2SeqLM", {}),
        ("marian", "Seq2SeqLM", {"forced_eos_token_id": None}),
        ("m2m_100", "Seq2SeqLM", {}),
        ("whisper", "SpeechSeq2Seq", {"max_source_positions": 8, "begin_suppress_tokens": []}),
        ("wav2vec2", "CTC", WAV2VEC2),
        ("mpnet", "", {}),
        ("bert", "SequenceClassification", {}),
    ],
)
def test_tiny_models(kind, auto, settings, tmp_path):
    old = tiny_tokenizer()
    check_round_trip(tiny(kind, auto, **settings), auto, old, changed(old), tmp_path)


@pytest.mark.parametrize(
    "name, auto",
    [
        ("distilbert/distilgpt2", "CausalLM"),
        ("openai-community/gpt2", "CausalLM"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "CausalLM"),
        ("google-bert/bert-base-cased", "MaskedLM"),
        ("FacebookAI/roberta-base", "MaskedLM"),
        ("google-t5/t5-small", "Seq2SeqLM"),
        # Its config says tied, and its checkpoint has a head of its own.
        ("google/flan-t5-small", "Seq2SeqLM"),
        ("dslim/bert-base-NER", "TokenClassification"),
        ("distilbert/distilbert-base-cased-distilled-squad", "QuestionAnswering"),
        ("openai/whisper-tiny", "SpeechSeq2Seq"),
    ],
)
def test_real_models(name, auto, tmp_path):
    old = tw.load(hub(name))
    new = tw.edit(tw.prune(old, [TEXT, OTHER]), add=["tidewrack"])
    model = real(name, auto)
    if auto == "SpeechSeq2Seq":
        check_refused(model, old, new, "would take 'tidewrack' for a timestamp")
        new = tw.prune(new, vocab_size=len(new))
    again = check_round_trip(model, auto, old, new, tmp_path)
    if auto in ("CausalLM", "Seq2SeqLM"):
        assert again.generation_config.eos_token_id == new.token_to_id(new.special_tokens["eos"])
        assert again.generate(torch.tensor([new.encode(TEXT).ids]), max_new_tokens=2).numel()
    if auto == "SpeechSeq2Seq":
        languages = again.generation_config.lang_to_id
        assert languages == {token: new.token_to_id(token) for token in languages} and languages
        assert new.token_to_id("tidewrack") < again.generation_config.no_timestamps_token_id


def test_a_sentence_transformer_gets_the_new_tokenizer_too(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    old, model = tw.load(hub(name)), library.SentenceTransformer(name, device="cpu")
    texts = ["Le bac quitte la jetée à neuf heures, même l'hiver.", corpus("english")[7][:400]]
    expected = model.encode(texts)
    tw.adapt_model(model, old, tw.prune(old, [TEXT], scripts=["Latin"])).save(str(tmp_path))
    again = library.SentenceTransformer(str(tmp_path), device="cpu")
    assert again[0].auto_model.config.vocab_size < 0.6 * len(old)
    assert again.max_seq_length == 128
    assert (model.encode(texts) == expected).all() and (again.encode(texts) == expected).all()
    new = tw.load(tmp_path)
    assert tw.adapt_model(model, new, tw.edit(new, model_max_length=64)).max_seq_length == 64


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_new_row_is_the_mean_of_its_pieces(dtype):
    old, model = tiny_tokenizer(), tiny("phi").to(dtype)
    model.lm_head.weight.requires_grad = False
    new, before = changed(old), copy.deepcopy(model.state_dict())
    after, pieces = tw.adapt_model(model, old, new).state_dict(), tw.id_map(old, new)
    assert pieces.map(len).max() > 2 and not model.lm_head.weight.requires_grad
    for name in ("model.embed_tokens.weight", "lm_head.weight", "lm_head.bias"):
        means = torch.stack([before[name][ids].float().mean(0) for ids in pieces]).to(dtype)
        torch.testing.assert_close(after[name], means)
    model(
        torch.tensor([[5, len(new) - 1]]), labels=torch.tensor([[5, len(new) - 1]])
    ).loss.backward()


def test_padding_stays_a_multiple_and_keeps_its_rows():
    old, model = tiny_tokenizer(), tiny("llama", vocab_size=384)
    spare = model.lm_head.weight[-1].clone()
    one_more = tw.edit(old, add=["tidewrack"])
    assert torch.equal(tw.adapt_model(model, old, one_more).lm_head.weight[383], spare)
    many_more = tw.edit(one_more, add=[f"tide{number}" for number in range(100)])
    assert tw.adapt_model(model, one_more, many_more).config.vocab_size == 512


def test_ids_in_the_configs_follow():
    old = tw.edit(tiny_tokenizer(), add=[{"content": "<|end|>", "special": True}])
    new, model = tw.prune(old, [TEXT]), tiny("llama", tok=old)
    end, (gone,), (kept,) = len(old) - 1, old.encode(" zebra").ids, old.encode(" the").ids
    generation, eos = model.generation_config, model.config.eos_token_id
    generation.update(eos_token_id=[eos, end], suppress_tokens=[gone, kept])
    generation.update(bad_words_ids=[[gone], [kept, kept]])
    tw.adapt_model(model, old, new)
    (kept,) = new.encode(" the").ids
    assert generation.eos_token_id == [eos, len(new) - 1] != [eos, end]
    assert (generation.suppress_tokens, generation.bad_words_ids) == ([kept], [[kept, kept]])


def test_a_new_pad_token_reaches_the_config():
    old, model = tw.edit(tiny_tokenizer(), special_tokens={"pad": None}), tiny("llama")
    new = tw.edit(old, special_tokens={"pad": "[PAD]"})
    tw.adapt_model(model, old, new)
    pads = model.config.pad_token_id, model.generation_config.pad_token_id
    assert {*pads, model.model.embed_tokens.padding_idx} == {len(old)}


def test_the_positions_of_roberta_follow_its_pad_id(tmp_path):
    old = tiny_tokenizer()
    new = tw.edit(old, special_tokens={"pad": "[PAD]"})
    again = check_round_trip(tiny("roberta", "MaskedLM"), "MaskedLM", old, new, tmp_path)
    assert again.config.pad_token_id == len(old)


def check_refused(model, old, new, words):
    before, config = copy.deepcopy(model.state_dict()), model.config.to_dict()
    with pytest.raises(tw.TokwidgetError, match=words):
        tw.adapt_model(model, old, new)
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    assert model.config.to_dict() == config


@pytest.mark.parametrize("kind, auto", [("mpnet", ""), ("m2m_100", "Seq2SeqLM")])
def test_positions_that_cannot_follow_are_refused(kind, auto):
    new = tw.edit(tiny_tokenizer(), special_tokens={"pad": "[PAD]"})
    check_refused(tiny(kind, auto), tiny_tokenizer(), new, "Keep the pad token at id")


def test_what_cannot_be_carried_over_whole_is_refused():
    old = tiny_tokenizer()
    new, (extra, quantised, forced) = changed(old), (tiny("llama") for _ in range(3))
    extra.model.frequencies = torch.nn.Embedding(len(old), 4)
    check_refused(extra, old, new, "model.frequencies.weight is another table by token")
    weights = quantised.lm_head.weight.to(torch.int8)
    quantised.lm_head.weight = torch.nn.Parameter(weights, requires_grad=False)
    check_refused(quantised, old, new, "quantised")
    (forced.generation_config.decoder_start_token_id,) = old.encode(" zebra").ids
    check_refused(forced, old, new, "lacks “Ġzebra”, which is the model's decoder_start_token_id")


def test_a_size_that_equals_the_vocabularys_by_chance_stays():
    old = tiny_tokenizer()
    model = tiny("gpt2", max_position_embeddings=len(old))
    assert tw.adapt_model(model, old, changed(old)).transformer.wpe.num_embeddings == len(old)


def test_tokenizers_that_are_not_the_models_are_refused(tmp_path):
    old, model = tiny_tokenizer(), tiny("llama")
    new = tw.edit(old, add=["tidewrack"])
    check_refused(model, new, old, "not the tokenizer of this LlamaForCausalLM")
    check_refused(model, "numbers-bpe", new, "not the tokenizer")
    model.save_pretrained(old.save(tmp_path))
    other = tw.train([OTHER[::-1], TEXT[::-1]] * 3, len(old), special_tokens=ROLES)
    assert len(other) == len(old)
    check_refused(type(model).from_pretrained(tmp_path), other, new, "stand for other tokens")
    # The cell is run a second time.
    check_refused(tw.adapt_model(model, old, new), old, new, "has been adapted")
    with pytest.raises(TypeError, match="from_pretrained"):
        tw.adapt_model("openai-community/gpt2", old, new)


def test_the_new_tokenizer_may_be_saved_over_the_models_own_first(tmp_path):
    old, model = tiny_tokenizer(), tiny("llama")
    model.save_pretrained(old.save(tmp_path))
    model, new = type(model).from_pretrained(tmp_path), tw.extend(changed(old), [OTHER[::-1]], 99)
    assert len(new) > len(old)
    new.save(tmp_path, overwrite=True)
    assert tw.adapt_model(model, old, new).config.vocab_size == len(new)
