"""Reading each form of corpus into batches, over the call that would otherwise give its texts.

python benchmarks/reading.py english.txt.gz

The times are the processor's, so that a peer's threads count.
"""

import argparse
import gzip
import json
import tempfile
import time
from pathlib import Path

import datasets
import pandas as pd

from contenders import read_text
from harness import print_table
from tokwidget.corpus import ReadOptions, open_corpus

SMALL_ROWS = 100
# Of the large corpus, the forms that take long to write get only so many rows.
SLOW_ROWS = 5000


def encoded(texts):
    """A tokenizer needs UTF-8 too."""
    return [text.encode() for text in texts]


def forms(texts, folder):
    """By name, a function that makes the corpus, and the usual way to its texts."""
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts})

    def file(name, write):
        def written():
            write(folder / name)
            return folder / name

        return written

    def pages(path):
        path.mkdir()
        for number, text in enumerate(texts[:SLOW_ROWS]):
            (path / f"{number}.md").write_text(text, "utf-8")

    def lines(path):
        return path.read_text("utf-8").split("\n")

    def texts_of(rows):
        return [row["text"] for row in rows]

    plain = "\n".join(texts).encode()
    return {
        "list": (lambda: texts, encoded),
        "list of dicts": (lambda: frame.to_dict("records"), lambda rows: encoded(texts_of(rows))),
        "DataFrame": (lambda: frame, lambda frame: frame.text.tolist()),
        "Dataset": (lambda: datasets.Dataset.from_pandas(frame), lambda rows: rows[:]["text"]),
        "shuffled Dataset": (
            lambda: datasets.Dataset.from_pandas(frame).shuffle(0),
            lambda rows: rows[:]["text"],
        ),
        ".txt": (file("a.txt", lambda path: path.write_bytes(plain)), lines),
        ".txt.gz": (
            file("a.txt.gz", lambda path: path.write_bytes(gzip.compress(plain, 1))),
            lambda path: gzip.decompress(path.read_bytes()).decode().split("\n"),
        ),
        ".csv": (file("a.csv", lambda path: frame.to_csv(path, index=False)), pd.read_csv),
        ".jsonl": (
            file("a.jsonl", lambda path: frame.to_json(path, orient="records", lines=True)),
            lambda path: texts_of(map(json.loads, filter(None, lines(path)))),
        ),
        ".json": (
            file("a.json", lambda path: frame.to_json(path, orient="records")),
            lambda path: texts_of(json.loads(path.read_bytes())),
        ),
        ".parquet": (file("a.parquet", frame.to_parquet), pd.read_parquet),
        ".feather": (file("a.feather", frame.to_feather), pd.read_feather),
        ".xlsx": (
            file("a.xlsx", lambda path: frame[:SLOW_ROWS].to_excel(path, index=False)),
            pd.read_excel,
        ),
        "folder of .md": (
            file("pages", pages),
            lambda path: [page.read_text("utf-8") for page in sorted(path.rglob("*.md"))],
        ),
    }


def read(corpus):
    return sum(len(batch.texts) for batch in open_corpus(corpus, ReadOptions()).batches())


def least_seconds(work, corpus, runs):
    times = []
    for _ in range(runs):
        started = time.process_time()
        work(corpus)
        times.append(time.process_time() - started)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a text file, plain or .gz")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="names of forms")
    arguments = parser.parse_args()
    lines = [" ".join(line.split()) for line in read_text(arguments.corpus).split("\n")]
    lines, rows = [line for line in lines if line.isprintable() and line], {}
    for texts in (lines[:SMALL_ROWS], lines):
        with tempfile.TemporaryDirectory() as folder:
            for name, (make, usual) in forms(texts, Path(folder)).items():
                if name in (arguments.only or [name]):
                    corpus = make()
                    ours, peer = (least_seconds(f, corpus, arguments.runs) for f in (read, usual))
                    rows.setdefault(name, [name]).extend(
                        [f"{ours * 1e3:.1f}", f"{ours / peer:.1f}"]
                    )
    sizes = [f"{count:,} lines, ms" for count in (SMALL_ROWS, len(lines))]
    print_table(["Form", sizes[0], "× the usual", sizes[1], "× the usual"], list(rows.values()))


if __name__ == "__main__":
    main()
