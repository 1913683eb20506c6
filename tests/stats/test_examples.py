"""The documents that are kept to show what a figure comes from."""

import pandas as pd
import pytest

import tokwidget as tw
from tokwidget.analysis.stats import measurements

UNKNOWN_A = 2 * ord("a") + 1


@pytest.mark.parametrize("partitions", [0, 3])
def test_a_rare_loss_has_a_passage_that_holds_it(letters, partitions):
    # The word "ay" is unknown, so this "a" is lost and the thousands before it are not.
    texts = ["x" * 5000] * 20 + ["a b " * 3000 + "ay" + " a" * 3000]
    corpus = pd.DataFrame({"text": texts, "group": ["early"] * 20 + ["late"]})
    if partitions:
        corpus = pytest.importorskip("dask.dataframe").from_pandas(corpus, npartitions=partitions)
    examples = measurements(tw.stats(letters, corpus, by="group")).examples()
    (example,) = examples.listed(0, "character", UNKNOWN_A)
    assert (example.row_name, example.group, example.is_whole) == ("row 20", 1, False)
    assert example.text[examples.first_loss(0, example.text, UNKNOWN_A) :].startswith("ay")


def test_a_token_lists_the_documents_that_have_most_of_it(letters):
    examples = measurements(tw.stats(letters, ["a b", "c", "b b"])).examples()
    listed = examples.listed(0, "token", letters.token_to_id("b"))
    assert [example.text for example in listed] == ["b b", "a b"]
