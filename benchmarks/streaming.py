"""Peak memory and time of `tw.stats` on a streamed file, at two sizes. Linux only.

    python benchmarks/streaming.py english.txt.gz --tokenizers A B C D E

The text file is repeated to each size, and each size runs in a new process.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa

import tokwidget as tw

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
    """Documents, seconds, the bytes of `lengths`, and the peak beyond those and the tokenizers."""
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
    lengths = int(stats.lengths.memory_usage(index=False).sum())
    return documents, seconds, lengths, resident("VmHWM") - loaded - lengths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a UTF-8 text file, which may be compressed")
    parser.add_argument("--tokenizers", nargs="+", default=TOKENIZERS)
    parser.add_argument("--megabytes", nargs="+", type=int, default=[100, 1000])
    arguments = parser.parse_args()
    with pa.input_stream(arguments.corpus) as stream:
        text = stream.read().rstrip(b"\n") + b"\n"

    print(
        "| Text | Documents | Time | Time per MB, to the first row's | `lengths` | Other memory |"
    )
    print("|--:|--:|--:|--:|--:|--:|")
    first_pace = None
    for megabytes in arguments.megabytes:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            path = Path(folder, "corpus.txt")
            write_repeated(text, megabytes * MEGABYTE, path)
            run = process.submit(measure, arguments.tokenizers, path)
            documents, seconds, lengths, other = run.result()
        first_pace = first_pace or seconds / megabytes
        print(
            f"| {megabytes:,} MB | {documents:,} | {seconds:.1f} s "
            f"| {seconds / megabytes / first_pace:.2f} × "
            f"| {lengths / MEGABYTE:,.0f} MB | {other / MEGABYTE:,.0f} MB |"
        )


if __name__ == "__main__":
    main()
