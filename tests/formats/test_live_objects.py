import pytest
import tokenizers
import transformers

import resources
import tokwidget as tw
from format_checks import assert_decodes_alike, assert_like_transformers, awkward_texts, make_folder
from tokwidget.samples import sample_path
from tokwidget.tokenizer import internals


@pytest.fixture
def french():
    return tokenizers.Tokenizer.from_file(str(sample_path("french-bpe")))


def test_tokenizers_object_as_it_is_now(french):
    french.add_tokens(["zut"])
    french.normalizer = tokenizers.normalizers.Lowercase()
    text = "Waouf! ZUT [SEP]"
    assert tw.load(french).encode(text).ids == french.encode(text).ids
    french.encode_special_tokens = True
    assert tw.load(french).encode("[SEP]").ids == french.encode("[SEP]").ids


def test_scores_in_memory_are_not_rounded_again():
    score = -2.0122928619384766
    live = tokenizers.Tokenizer(tokenizers.models.Unigram([("?", 0.0), ("a", score)], 0))
    assert internals(tw.load(live)).spec.model.scores[1] == score


def test_custom_component_is_refused(french):
    french.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(object())
    with pytest.raises(tw.TokwidgetError, match="custom Python component"):
        tw.load(french)


def test_transformers_object_as_it_is_now():
    live = transformers.AutoTokenizer.from_pretrained(resources.hub("google-bert/bert-base-cased"))
    live.add_tokens(["zorb"])
    live.add_special_tokens({"bos_token": "<go>"})
    live.chat_template = "{{ bos_token }}{{ messages[0].content }}"
    live("leaves its truncation behind", truncation=True, max_length=3)
    tok = tw.load(live)
    assert tok.name == "bert-base-cased"
    assert len(tok.encode("a b c d", truncation=True)) == 6
    assert tok.chat([{"role": "user", "content": "hi"}]).text == "<go>hi"
    assert_like_transformers(tok, live, awkward_texts(["zorb", "<go>"], 40))


def test_clip_object_decodes_as_its_class_does():
    live = transformers.CLIPTokenizer.from_pretrained(resources.shared("tokenizers/clip"))
    assert_like_transformers(tw.load(live), live, awkward_texts(count=20))


def test_pure_python_object_as_it_is_now(tmp_path):
    vocab = {"<pad>": 0, "<unk>": 1, "|": 2, "A": 3, "B": 4, "AB": 5}
    live = transformers.Wav2Vec2CTCTokenizer(make_folder(tmp_path, vocab=vocab) / "vocab.json")
    live.add_tokens(["the", "x"])
    live.do_lower_case = True
    texts = awkward_texts(["AB", "<s>", "<pad>"], 60)
    assert_like_transformers(tw.load(live), live, texts, skips=[False])


def test_byt5(tmp_path):
    live = transformers.ByT5Tokenizer()
    folder = make_folder(tmp_path, tokenizer_config={"tokenizer_class": "ByT5Tokenizer"})
    for tok in (tw.load(live), tw.load(folder)):
        assert tok.vocab_size == len(live)
        for text in awkward_texts(["<pad>", "<extra_id_7>"], 40):
            assert tok.encode(text).ids == live.encode(text), text
            assert_decodes_alike(tok, live, live.encode(text))


def test_class_with_its_own_code_is_refused():
    with pytest.raises(tw.TokwidgetError, match="CanineTokenizer"):
        tw.load(transformers.CanineTokenizer())


@pytest.mark.parametrize("source", [None, 3, b"gpt2", ["french-bpe"], object()])
def test_other_objects(source):
    with pytest.raises(TypeError):
        tw.load(source)
