"""The table numbers words as a dict does."""

import random

import numpy as np
import pytest

from tokwidget.pipeline.bulk import word_cache
from tokwidget.pipeline.text.batch import Batch


@pytest.mark.parametrize("seed", range(3))
def test_numbers_equal_those_of_a_dict(monkeypatch, seed):
    monkeypatch.setattr(word_cache, "_FEWEST_SLOTS", 8)
    monkeypatch.setattr(word_cache, "_LEAP", 2)
    rng, table, known = random.Random(seed), word_cache.WordTable(), {}
    # Words that differ only in length, in a NUL, or past the bytes that are compared at once.
    stems = ["", "\0", "a" * 15, "é" * 8, "b" * 31, "b" * 32, "c" * 70]
    for _ in range(20):
        words = [
            rng.choice(stems) + "".join(rng.choices("ab\0é", k=rng.randint(0, 5)))
            for _ in range(rng.randint(0, 1500))
        ]
        marks = [rng.random() < 0.1 for _ in words]
        batch, marked = Batch.from_strings(words), np.flatnonzero(marks).astype(np.int32)
        search = table.find(batch.text, batch.offsets[:-1], batch.offsets[1:], marked)
        keys = list(zip(words, marks, strict=True))
        assert search.missing.tolist() == [w for w, key in enumerate(keys) if key not in known]
        table.add(search)
        assert search.numbers.tolist() == [known.setdefault(key, len(known)) for key in keys]
    listed = map(table.words().document, range(len(table)))
    assert list(zip(listed, table.marks().tolist(), strict=True)) == list(known)
