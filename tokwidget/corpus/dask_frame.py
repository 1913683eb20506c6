"""For callers that do not use `map_rows` yet."""

from typing import Any

from tokwidget.corpus.passes import pass_locally
from tokwidget.corpus.row_results import _partition_index


def lazy_frame(corpus: Any, _: Any, job: Any, take: Any, meta: Any, rows: Any = None) -> Any:
    def work(partition: Any, first: int) -> Any:
        passed = pass_locally(partition, job, None)
        return take(passed.total, _partition_index(passed, first))

    return corpus.lazy_frame(work, meta.set_axis(corpus.index), rows)
