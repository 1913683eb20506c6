"""Seeded random pipelines and awkward texts, against `tokenizers`.

TOKWIDGET_LONG_TESTS=1 runs a hundred times as many.
"""

import contextlib
import os
import random

import pytest

from pipeline_comparison import NoAnswer, asking_the_reference, compare
from random_pipelines import random_case

ROUNDS = 400 if os.environ.get("TOKWIDGET_LONG_TESTS") else 4
PIPELINES_PER_ROUND = 100


@pytest.mark.parametrize("first", range(0, ROUNDS * PIPELINES_PER_ROUND, PIPELINES_PER_ROUND))
def test_random_pipelines(first):
    compared = 0
    for seed in range(first, first + PIPELINES_PER_ROUND):
        with contextlib.suppress(NoAnswer):
            with asking_the_reference():
                config, texts = random_case(random.Random(seed))
            try:
                compared += compare(config, texts)
            except AssertionError as error:
                error.add_note(f"seed {seed}: {config}")
                raise
    # Of ten encodings per pipeline; the reference has no answer for the rest.
    assert compared > 7 * PIPELINES_PER_ROUND
