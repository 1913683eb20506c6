"""CTC, VITS and Whisper keep their transformers class when they are saved."""

import json
import shutil
from dataclasses import replace

import pytest
from transformers import AutoTokenizer, Wav2Vec2CTCTokenizer

import tokwidget as tw
from format_checks import awkward_texts, make_folder
from resources import ROOT, hub
from tokwidget import spec
from tokwidget.tokenizer import internals

DATA = ROOT / "tests" / "data"
CLASSES = {"ctc": "Wav2Vec2CTCTokenizer", "vits": "VitsTokenizer", "whisper": "WhisperTokenizer"}


def saved_and_opened(tok, folder):
    """AutoTokenizer's reading of the saved folder, after a check of its ids and of ours."""
    auto, ours = AutoTokenizer.from_pretrained(tok.save(folder)), tw.load(folder)
    assert len(auto) == len(ours) == len(tok)
    added = [token.content for token in internals(tok).spec.added_tokens]
    for text in ["All the bells ring, süß", *awkward_texts(added, 30)]:
        assert auto(text).input_ids == ours.encode(text).ids == tok.encode(text).ids, text
    return auto


@pytest.mark.parametrize(
    ("kind", "ids"),
    [
        ("ctc", [3, 7, 7, 2, 9, 6, 5, 2, 4, 5, 7, 7, 8]),
        ("vits", [0, 2, 0, 6, 0, 6, 0, 1, 0, 8, 0, 5, 0, 4, 0, 1, 0, 3, 0, 4, 0, 6, 0, 6, 0, 7, 0]),
        ("whisper", [13, 16, 18, 22, 0, 8, 11, 7, 1, 2, 8, 5, 12]),
    ],
)
def test_stored_folders_open_and_save_again(kind, ids, tmp_path):
    """Never write these folders again: they stand for those that users have saved."""
    tok = tw.load(DATA / f"saved-{kind}")
    assert tok.encode("all the bells").ids == ids
    assert type(saved_and_opened(tok, tmp_path)).__name__ == CLASSES[kind]


def test_a_saved_ctc_tokenizer_is_still_one(tmp_path):
    original = Wav2Vec2CTCTokenizer.from_pretrained(hub("facebook/wav2vec2-base-960h"))
    original.save_pretrained(tmp_path)
    tw.load(tmp_path).save(tmp_path, overwrite=True)
    again = AutoTokenizer.from_pretrained(tmp_path)
    ids = again("HELLO ALL").input_ids
    assert again.decode(ids, group_tokens=False) == "HELLO ALL"
    assert again.decode(ids, output_word_offsets=True) == original.decode(
        ids, output_word_offsets=True
    )
    assert again.get_vocab() == original.get_vocab()


def test_the_other_languages_of_a_ctc_vocabulary_stay(tmp_path):
    head = {"<pad>": 0, "<s>": 1, "</s>": 2, "<unk>": 3, "|": 4}
    vocab = {"eng": head | {"a": 5}, "deu": head | {"b": 5, "ü": 6}}
    settings = {"tokenizer_class": CLASSES["ctc"], "target_lang": "eng"}
    source = make_folder(tmp_path / "old", vocab=vocab, tokenizer_config=settings)
    auto = saved_and_opened(tw.load(source), tmp_path / "new")
    auto.set_target_lang("deu")
    assert auto("üb").input_ids == [6, 5]


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize(
    "edit",
    [
        {"add": ["be", "ü"]},
        {"remove": ["a"]},
        {"special_tokens": {"pad": "[PAD]", "unk": "[UNK]"}},
        {"model_max_length": 900, "chat_template": "{{ messages[0].content }}"},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_an_edit_keeps_the_class(kind, edit, tmp_path):
    source = DATA / f"saved-{kind}"
    if kind == "whisper" and "add" in edit:
        with pytest.raises(tw.TokwidgetError, match="would not give 'ü' back"):
            tw.edit(source, **edit)
        tok = way_out_of_timestamps(tw.edit(source, add="be"), tmp_path)
    else:
        tok = tw.edit(source, **edit)
    assert type(saved_and_opened(tok, tmp_path)).__name__ == CLASSES[kind]


@pytest.mark.parametrize("kind", ["ctc", "vits"])
def test_new_letters_reach_vocab_json(kind, tmp_path):
    source, texts = DATA / f"saved-{kind}", ["süß ist die see"]
    for tok in (tw.extend(source, texts), tw.train(texts, like=source)):
        auto = saved_and_opened(tok, folder := tmp_path / tok.name)
        assert type(auto).__name__ == CLASSES[kind]
        assert json.loads((folder / "vocab.json").read_text("utf-8"))["ü"] in auto("ü").input_ids


def test_the_blank_follows_the_pad_token(tmp_path):
    ctc = tw.edit(DATA / "saved-ctc", special_tokens={"pad": "[PAD]"})
    ids = [7, ctc.token_to_id("[PAD]"), 7, 7]
    assert ctc.decode(ids, skip_special_tokens=False) == "ll"
    assert saved_and_opened(ctc, tmp_path / "ctc").decode(ids) == "ll"
    vits = tw.edit(DATA / "saved-vits", rename={"_": "<blank>"})
    assert saved_and_opened(vits, tmp_path / "vits").tokenize("a") == ["<blank>", "a", "<blank>"]


def changed(kind, **parts):
    return tw.Tokenizer(replace(internals(tw.load(DATA / f"saved-{kind}")).spec, **parts))


def test_a_change_that_an_option_can_say_keeps_the_class(tmp_path):
    auto = saved_and_opened(changed("vits", normalizers=()), tmp_path)
    assert (type(auto).__name__, auto.normalize) == (CLASSES["vits"], False)


@pytest.mark.parametrize("kind", ["ctc", "whisper"])
def test_a_change_beyond_the_class_is_refused_with_a_way_out(kind, tmp_path):
    tok = changed(kind, normalizers=(spec.Lowercase(),))
    with pytest.raises(tw.TokwidgetError, match=f"{CLASSES[kind]} has no form for this") as error:
        tok.save(tmp_path)
    classless = eval(str(error.value).split("`")[-2])
    auto = saved_and_opened(classless, tmp_path)
    assert auto("All the bells").input_ids == tok.encode("All the bells").ids
    assert classless.special_tokens == tok.special_tokens


def test_a_change_beyond_vits_is_refused(tmp_path):
    with pytest.raises(tw.TokwidgetError, match="VitsTokenizer has no form for this normalizer"):
        changed("vits", normalizers=(spec.NormalForm("NFKC"),)).save(tmp_path)


@pytest.mark.parametrize("live", [False, True])
def test_whisper_keeps_its_language_task_and_spellings(live, tmp_path):
    source = DATA / "saved-whisper"
    if live:
        source = AutoTokenizer.from_pretrained(source, language="chinese", task="translate")
    auto = saved_and_opened(tw.load(source), tmp_path)
    assert (auto.language, auto.task) == (("zh", "translate") if live else ("de", "transcribe"))
    assert auto.english_spelling_normalizer == {"harbour": "harbor"}
    assert auto.decode([23, 0, 24], decode_with_timestamps=True) == "<|0.00|>a<|0.02|>"
    auto.set_prefix_tokens(language="en")
    assert auto.convert_ids_to_tokens(auto("a").input_ids)[1] == "<|en|>"


def test_a_whisper_language_that_the_template_lacks_is_saved_only_as_transformers_has_it(tmp_path):
    source = shutil.copytree(DATA / "saved-whisper", tmp_path / "old")
    content = json.loads((source / "tokenizer.json").read_text("utf-8"))
    del content["post_processor"]["single"][1]
    with pytest.raises(tw.TokwidgetError, match=r"gives other ids.*as_transformers=True"):
        tw.load(make_folder(source, tokenizer=content)).save(tmp_path / "new")
    tw.load(source, as_transformers=True).save(tmp_path / "new")
    assert AutoTokenizer.from_pretrained(tmp_path / "new").language == "de"


def test_whisper_learns_a_token_that_it_would_not_decode_if_added(tmp_path):
    source = tw.train(["bet bet bet"], 280, like=DATA / "saved-whisper")
    with pytest.raises(tw.TokwidgetError, match=r"tw\.extend"):
        tw.edit(source, add=["café"])
    tok = way_out_of_timestamps(tw.extend(source, ["café"], 9), tmp_path)
    (id,) = tok.encode("café", add_special_tokens=False).ids
    assert saved_and_opened(tok, tmp_path).decode([id]) == "café"


def way_out_of_timestamps(tok, folder):
    with pytest.raises(tw.TokwidgetError, match="for a timestamp") as error:
        tok.save(folder)
    return eval(str(error.value).split("`")[-2])


@pytest.mark.parametrize("retrained", [False, True])
def test_whisper_takes_no_new_token_for_a_timestamp(retrained, tmp_path):
    source, texts = DATA / "saved-whisper", ["bet bet bet"]
    if retrained:
        tok = tw.train(texts, 280, like=source)
    else:
        tok = way_out_of_timestamps(tw.extend(source, texts, 2), tmp_path)
        assert any("ids moved" in note for note in tok.notes)
    auto, ids = saved_and_opened(tok, tmp_path), tok.encode("bet", add_special_tokens=False).ids
    assert len(ids) < 3 and auto.language == "de"
    time = tok.token_to_id("<|0.02|>")
    assert auto.decode([*ids, time], decode_with_timestamps=True) == "bet<|0.02|>"
