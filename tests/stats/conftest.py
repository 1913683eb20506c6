import pandas as pd
import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

import tokwidget as tw


@pytest.fixture(scope="session")
def letters():
    """Knows the words a to e, drops the digit 7, and adds [CLS] and [SEP]: 8 entries."""
    vocab = {token: id for id, token in enumerate(["[UNK]", "[CLS]", "[SEP]", *"abcde"])}
    tokenizer = Tokenizer(models.WordLevel(vocab, "[UNK]"))
    tokenizer.normalizer = normalizers.Replace("7", "")
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.enable_padding(length=128)
    tokenizer.enable_truncation(4)
    return tw.load(tokenizer, name="letters")


@pytest.fixture(scope="session")
def pair(letters):
    return [letters, tw.load("french-bpe")]


@pytest.fixture
def frame():
    texts = ["a b c", "NA", "null", "007", 'dit "oui", puis; non', "é a b", " a\tb ", "नमस्ते 🙂"]
    return pd.DataFrame({"id": range(8), "lang": ["en", "NA", "fr", "en"] * 2, "text": texts})


@pytest.fixture(scope="session")
def assert_same():
    def assert_same(found, expected):
        for table in ("summary", "groups", "tokens"):
            pd.testing.assert_frame_equal(
                getattr(found, table), getattr(expected, table), check_exact=True
            )
        lengths = found.lengths.compute() if hasattr(found.lengths, "dask") else found.lengths
        pd.testing.assert_frame_equal(lengths, expected.lengths)

    return assert_same
