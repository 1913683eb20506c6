"""Times `tw.surprisal` beside the plain loop over documents, and prints a Markdown table.

    python benchmarks/surprisal.py CORPUS

It needs torch and transformers. The loop tokenizes a document, and takes the model's own loss.
"""

import argparse
import gzip
import math
import statistics
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import tokwidget as tw
from harness import print_table


def plain_loop(tokenizer, model, texts):
    bits = 0.0
    for text in texts:
        ids = torch.tensor([[tokenizer.eos_token_id, *tokenizer(text).input_ids]])
        with torch.no_grad():
            bits += model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) / math.log(2)
    return bits


def timed(job, *arguments):
    start = time.perf_counter()
    return job(*arguments), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="English text, plain or .gz")
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    opener = gzip.open if arguments.corpus.suffix == ".gz" else open
    with opener(arguments.corpus, "rt", encoding="utf-8") as file:
        text = file.read(200_000)[100_000:]
    tok, tokenizer = tw.load(arguments.model), AutoTokenizer.from_pretrained(arguments.model)
    model = AutoModelForCausalLM.from_pretrained(arguments.model)
    tw.surprisal(tok, model, [text[:100]])
    rows = []
    for count, size in ((100, 100), (25, 500), (5, 2500)):
        texts = [text[start : start + size] for start in range(0, count * size, size)]
        pairs = []
        for _ in range(arguments.runs):
            frame, ours = timed(tw.surprisal, tok, model, texts)
            bits, theirs = timed(plain_loop, tokenizer, model, texts)
            if not math.isclose(frame.bits.sum(), bits, rel_tol=1e-4):
                raise SystemExit(f"The bits differ: {frame.bits.sum()} and {bits}")
            pairs.append((ours, theirs))
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        rows.append(
            [f"{count} of {size:,}", f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"]
        )
    print_table(["Documents, characters", "`surprisal`, s", "The loop, s", "Ratio"], rows)


if __name__ == "__main__":
    main()
