"""One pass over any corpus, for any result that adds up."""

from collections.abc import Callable
from typing import Any

from tokwidget.corpus.blocks import CorpusBlock
from tokwidget.corpus.forms import open_corpus
from tokwidget.corpus.local import pass_locally
from tokwidget.corpus.log import warn
from tokwidget.corpus.request import ReadOptions
from tokwidget.corpus.sums import Job, Passed, SomeTotal


def run_pass(
    corpus: Any,
    options: ReadOptions,
    measure: Callable[[CorpusBlock], Any],
    start: Callable[[], SomeTotal],
    *,
    title: str = "Counting tokens",
    progress: bool = True,
) -> Passed[SomeTotal]:
    """Measures each block into a part, and adds the parts in order to the total from `start()`.

    `measure` runs on threads or on Dask's workers, which get both functions by cloudpickle.
    """
    job, shown = Job(measure, start), title if progress else None
    if is_lazy(corpus):
        from tokwidget.corpus.cluster import pass_on_cluster

        passed = pass_on_cluster(corpus, options, job, shown)
    else:
        passed = pass_locally(open_corpus(corpus, options), job, shown)
    warn(passed.log.doubts)
    return passed


def is_lazy(corpus: Any) -> bool:
    return hasattr(corpus, "__dask_graph__")
