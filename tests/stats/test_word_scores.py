"""`score_words` against worked values and against `tokenizers`."""

import math

import pandas as pd
import pytest
from tokenizers import Tokenizer, models, normalizers

import tokwidget as tw
from resources import hub

WORDS = ["the", "un|believ|able", "door|mat", "1|234|567", "naïve|ly", "नमस्|ते", "Zoë", "🙂|🙂"]


@pytest.mark.parametrize(
    "name",
    ["openai-community/gpt2", "google-bert/bert-base-cased", "FacebookAI/xlm-roberta-base"],
)
def test_against_words_in_running_text(name):
    oracle = Tokenizer.from_file(str(hub(name) / "tokenizer.json"))
    skipped = len(oracle.encode("We say", add_special_tokens=False))
    tokens = single = made = wanted = right = 0
    for marked in WORDS:
        parts = marked.split("|")
        encoding = oracle.encode("We say " + "".join(parts), add_special_tokens=False)
        spans = [(start - 7, end - 7) for start, end in encoding.offsets[skipped:]]
        places = range(1, len("".join(parts)))
        cuts = {at for at in places if not any(start < at < end for start, end in spans)}
        gold = {len("".join(parts[:count])) for count in range(1, len(parts))}
        tokens += len(spans)
        single += len(spans) == 1 and "[UNK]" not in encoding.tokens
        made, wanted, right = made + len(cuts), wanted + len(gold), right + len(cuts & gold)
    found = tw.score_words(hub(name), WORDS, sep="|").iloc[0].drop("lost_rate")
    expected = [len(WORDS), single / len(WORDS), tokens / len(WORDS), right / made, right / wanted]
    assert found.tolist() == pytest.approx(expected)


def test_a_word_that_loses_anything_is_not_a_single_token(letters):
    scores = tw.score_words(letters, pd.Series(["a", "b7", "xyz", "c\n"]))
    assert scores.index.name == "tokenizer"
    assert scores.loc["letters"].to_dict() == {
        "words": 4,
        "single_token_rate": 2 / 4,
        "tokens_per_word": 1,
        "lost_rate": 4 / 7,
    }


def test_the_space_that_a_tokenizer_puts_before_a_text_is_not_the_words():
    stored = Tokenizer(models.BPE({"▁": 0, "a": 1, "▁a": 2}, [("▁", "a")]))
    stored.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    assert tw.score_words(stored, ["a"]).iloc[0].tolist() == [1, 1, 1, 0]


def test_nothing_is_skipped_or_misread_unsaid(letters):
    with pytest.warns(UserWarning, match="missing or blank: 2"):
        assert math.isnan(tw.score_words(letters, [None, " "]).tokens_per_word.item())
    with pytest.raises(tw.TokwidgetError, match="No word is cut by sep='-'"):
        tw.score_words(letters, ["a|b"], sep="-")
    with pytest.raises(TypeError, match="list or a Series"):
        tw.score_words(letters, "one word")
    with pytest.raises(tw.TokwidgetError, match="sep= is empty"):
        tw.score_words(letters, ["a"], sep="")


def test_a_loss_that_cannot_be_told_is_not_zero():
    assert tw.score_words("arabic-ctc", ["hello"]).lost_rate.isna().all()
