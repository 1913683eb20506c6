"""A pass on this machine's threads."""

from contextlib import closing

from tokwidget.corpus.blocks import CorpusBlock
from tokwidget.corpus.forms import Corpus
from tokwidget.corpus.progress import ProgressBar
from tokwidget.corpus.sums import Job, Passed, SomeTotal, Stretch
from tokwidget.pipeline.bulk.threads import ordered_map


def pass_locally(corpus: Corpus, job: Job[SomeTotal], title: str | None) -> Passed[SomeTotal]:
    def measured(block: CorpusBlock) -> tuple[Stretch, float]:
        return Stretch(job.measure(block), len(block.batch), block.labels), block.progress

    passed = Passed(job.start())
    passed.index, passed.log = corpus.index, corpus.log
    with (
        ProgressBar(title, corpus.total, corpus.unit) as bar,
        # A traceback would keep the generator, and so its threads, alive.
        closing(ordered_map(measured, corpus.blocks())) as stretches,  # type: ignore[type-var]
    ):
        for stretch, advance in stretches:
            passed.add(stretch)
            bar.update(advance)
    return passed
