"""TokenView with `model=`, and CompareView with `models=` and `values=`."""

import json
import threading
import time

import numpy as np
import pytest

import tokwidget as tw
from tokwidget.widgets.markup import to_html

TEXT = "un deux, vingt et un é"


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs torch")


def tiny_model(tok, seed=0, positions=32):
    import torch

    transformers = pytest.importorskip("transformers")
    torch.manual_seed(seed)
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "n_positions": positions}
    end = tok.token_to_id("</s>")
    config = transformers.GPT2Config(
        vocab_size=len(tok), bos_token_id=end, eos_token_id=end, initializer_range=1.0, **sizes
    )
    return transformers.GPT2LMHeadModel(config).eval()


@pytest.fixture(scope="module")
def toks():
    corpora = {"a": ["un deux vingt"], "b": ["n de, x, et un"]}
    roles = {"eos": "</s>"}
    return {name: tw.train(text * 3, 264, special_tokens=roles) for name, text in corpora.items()}


@pytest.fixture(scope="module")
def models(torch, toks):
    return {name: tiny_model(tok, seed) for seed, (name, tok) in enumerate(toks.items())}


def ask(view, method, **params):
    answer = json.loads(json.dumps(view._answer(method, params), allow_nan=False))
    assert "error" not in answer, answer
    return answer["result"]


def read(view, text=None):
    return ask(view, "text.read", text=view.text if text is None else text, top=0, special=True)


def until(ask_once):
    deadline = time.monotonic() + 60
    while (reply := ask_once()) is None or reply["pending"]:
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return reply


def predicted(view, text=None):
    asked = {"text": view.text if text is None else text, "top": 0, "special": True}
    return until(lambda: ask(view, "text.predict", **asked, pending=-1))


def words(markup):
    return markup if isinstance(markup, str) else "".join(map(words, markup[2]))


def log2_chances(torch, tok, model, ids):
    with torch.no_grad():
        logits = model(torch.tensor([[tok.token_to_id("</s>"), *ids]])).logits[0]
    return logits.log_softmax(-1).numpy() / np.log(2)


def bits_of(row):
    return [text and float(text.split()[0]) for text in row["values"]["texts"]]


def test_bits_rank_and_guesses_are_the_models(torch, toks, models):
    tok, model = toks["a"], models["a"]
    view, ids = tw.TokenView(tok, TEXT, model=model), tok.encode(TEXT).ids
    chances = log2_chances(torch, tok, model, ids)
    (row,) = predicted(view)["rows"]
    assert bits_of(row) == pytest.approx(-chances[range(len(ids)), ids], abs=0.006)
    per_byte = tw.surprisal(tok, model, [TEXT])["bits_per_byte"].iloc[0]
    assert row["model"]["summary"] == f"{per_byte:.2f} bits per byte"
    assert f"{100 * 2 ** chances[-1].max():.1f}".removesuffix(".0") in words(row["model"]["next"])
    question = {"name": tok.name, "text": TEXT, "token": None, "special": True}
    guessed = until(lambda: ask(view, "text.guess", **question, selection=row["spans"][1]))
    _, _, rank, likeliest = guessed["guesses"][2][0][2][0][2][0][2][1][2]
    assert int(words(rank)) == (chances[1] > chances[1, ids[1]]).sum() + 1
    assert words(likeliest).count("%") == 5


def test_special_tokens_and_a_prompts_own_start_are_not_predicted(toks, models):
    tok, model, end = toks["a"], models["a"], toks["a"].token_to_id("</s>")
    plain = bits_of(predicted(tw.TokenView(tok, TEXT, model=model))["rows"][0])
    around = {"type": "BertProcessing", "cls": ["</s>", end], "sep": ["</s>", end]}
    wrapped = tw.TokenView(tw.edit(tok, post_processor=around), TEXT, model=model)
    assert bits_of(predicted(wrapped)["rows"][0]) == [None, *plain, None]
    given = tw.TokenView(tok, ids=[end, *tok.encode(TEXT).ids], model=model)
    (row,) = predicted(given)["rows"]
    assert bits_of(row) == [None, *plain]
    assert row["model"]["summary"] == predicted(wrapped)["rows"][0]["model"]["summary"]


def test_tokens_never_wait_for_the_model_and_an_outdated_answer_is_dropped(toks, models):
    view = tw.TokenView(toks["a"], "un deux", model=models["a"])
    before = bits_of(predicted(view)["rows"][0])
    entered, gate = threading.Event(), threading.Event()

    def hold(*_):
        entered.set()
        gate.wait(60)

    hook = models["a"].register_forward_pre_hook(hold)
    try:
        asked = {"top": 0, "special": True, "pending": 2}
        assert ask(view, "text.predict", text="vingt", **asked) is None
        assert entered.wait(60)
        (row,) = read(view, "un deux et")["rows"]
        assert bits_of(row)[: len(before)] == before and bits_of(row)[-1] is None
        view.text = "un deux et"
        view._refresh()
        assert "had not finished" in to_html(view._static())
    finally:
        gate.set()
        hook.remove()
    fresh = tw.TokenView(toks["a"], "un deux et", model=models["a"])
    assert predicted(view)["rows"] == predicted(fresh)["rows"]


@pytest.mark.parametrize("text", [TEXT, "", "कि🙂 \n\n x" * 9], ids=["words", "empty", "long"])
def test_the_strip_adds_up_each_models_bits_between_shared_boundaries(toks, models, text):
    reading = predicted(tw.CompareView(toks, text, models=list(models.values())))
    (strip,) = reading["strips"]
    assert "".join(text[start:end] for start, end, *_ in strip["stretches"]) == text
    for side, row in enumerate(reading["rows"]):
        for start, end, _, said in strip["stretches"]:
            pairs = zip(row["spans"], bits_of(row), strict=True)
            inside = [bits for (a, b), bits in pairs if start <= a and b <= end]
            assert not any(a < start < b for a, b in row["spans"])
            assert float(said[side].split()[1]) == pytest.approx(sum(inside), abs=0.1)
    if text == TEXT:
        shared = set.intersection(*({end for _, end in row["spans"]} for row in reading["rows"]))
        assert {end for _, end, *_ in strip["stretches"]} == shared


def test_a_chats_strip_covers_what_the_messages_say(toks, models):
    template = "{% for m in messages %}<{{ m.role }}>{{ m.content }}</s>{% endfor %}"
    messages = [{"role": "user", "content": "un deux"}, {"role": "assistant", "content": "vingt"}]
    view = tw.CompareView(toks, messages=messages, chat={"chat_template": template}, models=models)
    (strip,) = predicted(view)["strips"]
    assert "".join(view.text[a:b] for a, b, *_ in strip["stretches"]) == "un deuxvingt"


def test_a_models_error_shows_in_its_row_alone(toks, models):
    broken = tiny_model(toks["b"])
    view = tw.CompareView(toks, TEXT, models={"a": models["a"], "b": broken})
    broken.register_forward_pre_hook(lambda *_: 1 / 0)
    good, bad = predicted(view)["rows"]
    assert good["model"]["summary"] and bad["ids"] == toks["b"].encode(TEXT).ids
    assert "ZeroDivisionError" in bad["model"]["error"]
    (row,) = predicted(tw.TokenView(toks["b"], TEXT, model=broken.transformer))["rows"]
    assert "not a causal" in row["model"]["error"]
    with pytest.raises(TypeError):
        tw.TokenView(toks["a"], TEXT, model="gpt2")


def test_the_static_copy_and_a_saved_page_have_the_models_answers(toks, models):
    view = tw.CompareView(toks, TEXT, models=models)
    html = view._repr_mimebundle_()[0]["text/html"]
    assert html.count("bits per byte") == html.count("Next") == 2
    assert "More surprised" in html
    view.text, view.selection = "vingt", (0, 1)
    held = view._snapshot(roomy=True)
    assert not any(reading["pending"] for reading in held["readings"])
    assert all("Rank" in words(each["guesses"]) for each in held["explanations"])


def test_the_values_of_all_rows_share_one_scale():
    toks = {"a": "french-bpe", "b": "protein-wordpiece", "c": "numbers-bpe"}
    view = tw.CompareView(toks, "M K", values={"b": [2.0, 8.0], "a": [1.0, 2.0]})
    a, b, c = (row["values"] for row in read(view)["rows"])
    assert a["colours"][1] == b["colours"][0] != b["colours"][1]
    assert (a["labels"], b["labels"], set(c["texts"])) == (["1", "2"], ["2", "8"], {None})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": [[1, 2]]}, "1 item for 2 tokenizers"),
        ({"models": {"x": 1}}, r"named \['a', 'b'\]"),
        ({"values": [None, [1]]}, "b has 1 value for 4 tokens"),
        ({"values": [[1, 2], None], "models": [None, 1]}, "Pass one"),
    ],
)
def test_values_and_models_that_fit_no_tokenizer_are_refused(arguments, message):
    with pytest.raises(tw.TokwidgetError, match=message):
        tw.CompareView({"a": "french-bpe", "b": "protein-wordpiece"}, "M K", **arguments)
