import tokwidget as tw
from resources import hub
from torch_models import real, tiny, tiny_tokenizer, torch

# The 26 of Land and Bartolo's report on GPT-2 (2024), by id.
VERIFIED = {
    *(40241, 30905, 39752, 40240, 30898, 45544, 36173, 30212, 42089, 30897, 30208, 23090, 37574),
    *(31573, 14827, 42066, 9364, 39749, 39142, 39714, 40219, 30899, 13150, 5815, 17629, 39655),
}


def untrained(tok, model, corpus=None):
    frame = tw.audit(tok, corpus, model=model)
    return frame[frame.finding == "untrained"].set_index("token")


def test_gpt2_has_those_that_were_verified_and_few_others():
    name = "openai-community/gpt2"
    tok = tw.load(hub(name))
    found = untrained(tok, real(name), ["rawdownload and rawdownload"])
    # The others are the control characters, which the report lists apart.
    words = found[tok.vocab()["bytes"][found.id].to_numpy() > 1]
    assert set(words.id) >= VERIFIED and len(words) <= len(VERIFIED) + 4
    assert "distance of 0.0014" in found.detail["InstoreAndOnline"]
    assert "the corpus uses it 1 time" in found.detail["rawdownload"]
    order = list(found.index)
    assert order.index("quickShip") < order.index("StreamerBot") < order.index("Orderable")


def test_special_tokens_serve_as_the_reference():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    found = untrained(hub(name), real(name))
    assert "ĠInstancePreprocess" in found.index[:20] and len(found) < 100
    # Fine-tuning has hardly moved it from where pretraining left it.
    assert "the chat template uses it" in found.detail["<|im_start|>"]


def test_an_input_row_that_has_decayed_and_that_the_template_uses():
    tok = tw.edit(tiny_tokenizer(), chat_template="{{ messages[0].content }}<mask>")
    model = tiny("llama", pad_token_id=None)
    with torch.no_grad():
        model.model.embed_tokens.weight[tok.token_to_id("<mask>")] *= 0.01
    found = untrained(tok, model)
    assert list(found.index) == ["<mask>"]
    assert "norm" in found.detail.item() and "the chat template uses it" in found.detail.item()


def test_where_nothing_tells_it_says_so():
    found = untrained(tiny_tokenizer(), tiny("gpt2"))
    assert found.id.isna().tolist() == [True] and "nothing tells" in found.detail.item()
