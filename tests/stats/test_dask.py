"""Dask collections give exactly the local numbers."""

import os
import signal
from importlib.resources import files

import dask
import dask.bag
import dask.dataframe as dd
import distributed
import pandas as pd
import pytest

import tokwidget as tw
from tokwidget.analysis.stats import measurements
from tokwidget.corpus import ReadOptions, dask_corpus, run_pass
from tokwidget.pipeline.bulk.threads import thread_count

GROUPED = {"by": "language", "reference": "English"}


@pytest.fixture(scope="module")
def corpus():
    table = pd.read_csv(files("tokwidget.samples") / "parallel.csv").sample(
        600, replace=True, random_state=0
    )
    table.index = pd.Index(list(range(1000, 1600)))
    table.loc[1300, "text"] = None
    return table


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", processes=True, **options) as local,
        distributed.Client(local) as client,
    ):
        yield client


def test_dataframe(pair, corpus, assert_same, monkeypatch):
    monkeypatch.setattr(dask_corpus, "FETCHED_RESULTS", 2)
    found = tw.stats(pair, dd.from_pandas(corpus, npartitions=11), **GROUPED)
    expected = tw.stats(pair, corpus, **GROUPED)
    assert isinstance(found.lengths, dd.DataFrame)
    assert_same(found, expected)
    assert [(kept.row, kept.group, kept.text) for kept in measurements(found).worst.all()] == [
        (kept.row, kept.group, kept.text) for kept in measurements(expected).worst.all()
    ]


def test_series_with_empty_partitions(pair, corpus, assert_same):
    lazy = dd.from_pandas(corpus.assign(keep=corpus.index > 1400), npartitions=5)
    assert_same(tw.stats(pair, lazy[lazy.keep].text), tw.stats(pair, corpus.text.loc[1401:]))


def test_bags_of_texts_and_of_records(pair, corpus, assert_same):
    texts, records = corpus.text.tolist(), corpus.to_dict("records")
    assert_same(tw.stats(pair, dask.bag.from_sequence(texts, npartitions=3)), tw.stats(pair, texts))
    found = tw.stats(pair, dask.bag.from_sequence(records, npartitions=3), **GROUPED)
    assert_same(found, tw.stats(pair, corpus.reset_index(drop=True), **GROUPED))


def test_an_unknown_column_is_refused_before_any_work(pair, corpus):
    with (
        dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")),
        pytest.raises(tw.TokwidgetError, match="Its columns: 'language'"),
    ):
        tw.stats(pair, dd.from_pandas(corpus, npartitions=2), column="body")


def test_a_task_keeps_to_one_thread(corpus, monkeypatch):
    monkeypatch.setenv("TOKWIDGET_THREADS", "4")

    class Seen(set):
        def add(self, part, place):
            self.update(part)

        def as_subtotal(self):
            return self

    def start():
        return Seen([thread_count()])

    lazy = dd.from_pandas(corpus.text, npartitions=3)
    # The total at home may use all four, and those of the partitions are added to it.
    assert run_pass(lazy, ReadOptions(), lambda _: (), start).total == {4, 1}


def test_a_cluster_that_loses_a_worker(pair, corpus, assert_same, client, tmp_path):
    expected = tw.stats(pair, corpus, **GROUPED)
    marker, test_process = tmp_path / "killed", os.getpid()

    def kill_own_worker_once(partition):
        if 1350 in partition.index and os.getpid() != test_process and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return partition

    lazy = dd.from_pandas(corpus, npartitions=12)
    assert_same(tw.stats(pair, lazy, **GROUPED), expected)
    workers = set(client.run(os.getpid).values())
    found = tw.stats(pair, lazy.map_partitions(kill_own_worker_once, meta=lazy._meta), **GROUPED)
    assert int(marker.read_text()) in workers
    assert_same(found, expected)
