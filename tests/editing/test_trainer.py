import doctest

from tokwidget.kernels import training


def test_the_worked_example():
    failed, attempted = doctest.testmod(training)
    assert attempted > 0
    assert failed == 0
