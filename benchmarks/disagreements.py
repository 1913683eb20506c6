"""Times `tw.disagreements` against the two `encode_batch` calls, and prints a Markdown table.

    python benchmarks/disagreements.py --qwen3 TOKENIZER_JSON CORPUS ...

Qwen3 is compared with itself, where no document differs and every id is compared, and with Qwen3
under GPT-2's pattern, where most do and examples are shrunk. The runs alternate, with warm caches.
"""

import argparse
import gzip
import json
import statistics
import time
from pathlib import Path

import numpy as np

import tokwidget as tw
from harness import print_table

GPT_2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
DOCUMENT_CHARS = 4000
HEADER = ["Corpus", "Qwen3 against", "Differ", "`disagreements` (s)", "Two `encode_batch` (s)"]


def read_documents(path):
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    return [text[start : start + DOCUMENT_CHARS] for start in range(0, len(text), DOCUMENT_CHARS)]


def measure(a, b, texts, runs, clock):
    jobs = [lambda: tw.disagreements(a, b, texts), lambda: [t.encode_batch(texts) for t in (a, b)]]
    found, ids = (job() for job in jobs)
    expected = [k for k, both in enumerate(zip(*ids, strict=True)) if not np.array_equal(*both)]
    assert found.rows.tolist() == expected
    seconds = [[], []]
    for _ in range(runs):
        for job, times in zip(jobs, seconds, strict=True):
            start = clock()
            job()
            times.append(clock() - start)
    ours, both = map(statistics.median, seconds)
    return [f"{found.rate:.0%}", f"{ours:.3f}", f"{both:.3f}", f"{ours / both:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--qwen3", type=Path, required=True, help="Qwen3's tokenizer.json")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("corpora", type=Path, nargs="+", help="text files, plain or .gz")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    config = json.loads(arguments.qwen3.read_bytes())
    qwen3, others = tw.load(config), {"itself": tw.load(config)}
    config["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = GPT_2
    others["GPT-2's pattern"] = tw.load(config)
    rows = []
    for path in arguments.corpora:
        texts = read_documents(path)
        for name, other in others.items():
            figures = measure(qwen3, other, texts, arguments.runs, clock)
            rows.append([path.name.partition(".")[0], name, *figures])
    print_table([*HEADER, "Ratio"], rows)


if __name__ == "__main__":
    main()
