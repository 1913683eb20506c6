"""`tw.encode_corpus` beside `encode_batch` and `datasets.map`, and its memory. Linux only.

python benchmarks/training_files.py english.txt.gz
"""

import argparse
import multiprocessing
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

import tokwidget as tw
from contenders import documents, load_afresh, read_text
from harness import print_setting, print_table

TOKENIZERS = {"GPT-2": "openai-community/gpt2", "XLM-R": "FacebookAI/xlm-roberta-base"}
MEGABYTE = 10**6


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def with_datasets(repository, texts, path):
    """The usual script: a batched `map` on all of the library's threads, and then the file."""
    import datasets
    from tokenizers import Tokenizer

    datasets.disable_progress_bars()
    tokenizer, dataset = (
        Tokenizer.from_pretrained(repository),
        datasets.Dataset.from_dict({"text": texts}),
    )

    def encode(batch):
        return {"ids": [encoding.ids for encoding in tokenizer.encode_batch_fast(batch["text"])]}

    started = time.perf_counter()
    mapped = dataset.map(encode, batched=True, remove_columns="text", new_fingerprint="none")
    with path.open("wb") as file:
        for chunk in mapped.data["ids"].chunks:
            file.write(np.asarray(chunk.flatten(), np.int32))
    return time.perf_counter() - started


def speed(texts, folder, runs):
    def fresh(repository):
        """With its tables and kernels loaded, and no word of the corpus in its cache."""
        tok = load_afresh(repository)
        tw.encode_corpus(tok, ["Warm up: é, 你好, 🙂 " * 10_000], folder / "a.bin", overwrite=True)
        return tok

    for name, repository in TOKENIZERS.items():
        ours, batches = [], []
        for _ in range(runs):
            batches.append(seconds(fresh(repository).encode_batch, texts))
            tok = fresh(repository)
            ours.append(seconds(tw.encode_corpus, tok, texts, folder / "a.bin", overwrite=True))
        own, batch = statistics.median(ours), statistics.median(batches)
        peer = with_datasets(repository, texts, folder / "peer.bin")
        yield name, f"{own:.2f}", f"{own / batch:.2f}", f"{peer / own:.0f}"


def resident(field):
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024


def peak(corpus, path):
    tok = tw.load(TOKENIZERS["GPT-2"])
    tw.encode_corpus(tok, ["Warm up: é, 你好, 🙂"], path, overwrite=True)
    # This resets the high-water mark, which loading has raised.
    Path("/proc/self/clear_refs").write_text("5")
    loaded = resident("VmRSS")
    taken = seconds(tw.encode_corpus, tok, corpus, path, overwrite=True)
    return f"{taken:.1f}", f"{(resident('VmHWM') - loaded) / MEGABYTE:.0f}"


def memory(texts, folder, sizes):
    table = pa.table({"text": texts})
    for megabytes in sizes:
        repeats = max(round(megabytes * MEGABYTE / table.nbytes), 1)
        with pyarrow.parquet.ParquetWriter(corpus := folder / "a.parquet", table.schema) as writer:
            for _ in range(repeats):
                writer.write_table(table)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures = process.submit(peak, corpus, folder / "a.bin").result()
        yield f"{repeats * table.nbytes / MEGABYTE:,.0f}", *figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a text file, plain or .gz")
    parser.add_argument("--runs", type=int, default=5, help="`datasets.map` runs once")
    parser.add_argument("--megabytes", nargs="+", type=int, default=[100, 1000])
    parser.add_argument("--only", choices=["speed", "memory"])
    arguments = parser.parse_args()
    texts = documents(read_text(arguments.corpus))
    print_setting(arguments.runs)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "memory":
            header = ["Tokenizer", "`encode_corpus`, s", "× `encode_batch`", "× as fast as `map`"]
            print_table(header, list(speed(texts, Path(folder), arguments.runs)))
        if arguments.only != "speed":
            rows = list(memory(texts, Path(folder), arguments.megabytes))
            print_table(["Parquet, MB of text", "Time, s", "Memory beyond GPT-2, MB"], rows)


if __name__ == "__main__":
    main()
