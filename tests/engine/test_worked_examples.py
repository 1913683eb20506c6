"""The examples with which the hardest files open."""

import doctest
import importlib
from pathlib import Path

import pytest

import tokwidget

ROOT = Path(tokwidget.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if doctest.DocTestParser._EXAMPLE_RE.search(path.read_text(encoding="utf-8"))
]


def test_the_examples_are_found():
    assert {"tokwidget.kernels.merges", "tokwidget.kernels.unigram"} <= set(MODULES)


@pytest.mark.parametrize("name", MODULES)
def test_the_example_holds(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted and not failed
