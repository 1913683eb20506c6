"""Peak memory and time of `tw.stats` on a streamed file, at two sizes. Linux only.

    python benchmarks/streaming.py english.txt.gz --tokenizers A B C D E

The text file is repeated to each size, and each size runs in a new process. A second table has the
time of each result over that of `tw.stats`, on as many of its lines as `--documents` says.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import tokwidget as tw
from tokwidget.analysis.stats import measurements

MEGABYTE = 10**6
TOKENIZERS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
]


def write_repeated(text: bytes, size: int, path: Path) -> None:
    repeats, rest = divmod(size, len(text))
    with path.open("wb") as file:
        file.writelines([text] * repeats)
        file.write(text[: text.rfind(b"\n", 0, rest) + 1])


def resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024


def measure(sources: list[str], path: Path) -> tuple[int, float, int, int]:
    """Documents, seconds, the bytes of their figures, and the peak beyond those and loading."""
    tokenizers = [tw.load(source) for source in sources]
    # A tokenizer builds its tables, and loads its kernels, on first use.
    tw.stats(tokenizers, ["Warm up: é, 你好, 🙂"])
    # This resets the high-water mark, which loading has raised.
    Path("/proc/self/clear_refs").write_text("5")
    loaded = resident("VmRSS")
    start = time.perf_counter()
    stats = tw.stats(tokenizers, path, progress=False)
    documents = int(stats.summary["documents"].iloc[0])
    seconds = time.perf_counter() - start
    held = measurements(stats).total.documents.nbytes
    return documents, seconds, held, resident("VmHWM") - loaded - held


RESULTS = {
    "`documents`": lambda stats: stats.documents,
    "`intervals`": lambda stats: stats.intervals(),
    "`typical_tokens`": lambda stats: stats.typical_tokens() if len(stats.groups) else None,
    "`length_limits`, in batches": lambda stats: stats.length_limits([64, 512], batch_size=32),
}
LAYOUTS = ("No groups", "40 groups", "2 parallel columns")


def measure_results(sources: list[str], text: bytes, documents: int, layout: str) -> list[str]:
    lines = pd.Series(np.resize(np.array(text.decode().splitlines(), object), documents), dtype=str)
    corpus, options = pd.DataFrame({"text": lines}), {}
    if layout == "40 groups":
        corpus["group"], options = (
            np.random.default_rng(0).integers(0, 40, documents),
            {"by": "group"},
        )
    elif layout == "2 parallel columns":
        corpus = corpus[: documents // 2].assign(other=lambda rows: rows["text"].str.title())
        options = {"column": ["text", "other"], "reference": "text"}
    tokenizers = [tw.load(source) for source in sources]
    tw.stats(tokenizers, ["Warm up: é, 你好, 🙂"])
    start = time.perf_counter()
    stats = tw.stats(tokenizers, corpus, progress=False, **options)
    _ = stats.summary, stats.groups
    seconds, cells = time.perf_counter() - start, []
    for result in RESULTS.values():
        start = time.perf_counter()
        is_made = result(stats) is not None
        cells.append(f"{(time.perf_counter() - start) / seconds:.2f}" if is_made else "")
    long_form = stats.documents.memory_usage().sum()
    return [layout, f"{seconds:.1f} s", *cells, f"{long_form / MEGABYTE:,.0f} MB"]


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a UTF-8 text file, which may be compressed")
    parser.add_argument("--tokenizers", nargs="+", default=TOKENIZERS)
    parser.add_argument("--megabytes", nargs="*", type=int, default=[100, 1000])
    parser.add_argument("--documents", type=int, default=10**6)
    arguments = parser.parse_args()
    with pa.input_stream(arguments.corpus) as stream:
        text = stream.read().rstrip(b"\n") + b"\n"

    print(
        "| Text | Documents | Time | Time per MB, to the first row's | By document | Other memory |"
    )
    print("|--:|--:|--:|--:|--:|--:|")
    first_pace = None
    for megabytes in arguments.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "corpus.txt")
            write_repeated(text, megabytes * MEGABYTE, path)
            documents, seconds, held, other = in_new_process(measure, arguments.tokenizers, path)
        first_pace = first_pace or seconds / megabytes
        print(
            f"| {megabytes:,} MB | {documents:,} | {seconds:.1f} s "
            f"| {seconds / megabytes / first_pace:.2f} × "
            f"| {held / MEGABYTE:,.0f} MB | {other / MEGABYTE:,.0f} MB |"
        )

    print(f"\n| Corpus | `stats` | {' | '.join(RESULTS)} | Memory of `documents` |")
    print("|---" + "|--:" * (len(RESULTS) + 2) + "|")
    for layout in LAYOUTS:
        row = in_new_process(
            measure_results, arguments.tokenizers, text, arguments.documents, layout
        )
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
