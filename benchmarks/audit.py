"""Times `tw.audit`, `tok.vocab` and `tw.diff`, and prints a Markdown table.

    python benchmarks/audit.py [SOURCE ...]

Each run gets a freshly loaded tokenizer; the kernels are compiled beforehand. The yardstick is the
naive audit, in which `tokenizers` encodes each token's text once.
"""

import argparse
import statistics
import time
from pathlib import Path

import huggingface_hub
import tokenizers

import tokwidget as tw

SOURCES = ["openai-community/gpt2", "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"]
HEADER = [
    "Tokenizer",
    "Tokens",
    "Unreachable",
    "Naive audit accuses",
    "`audit` (s)",
    "Naive audit (s)",
    "`vocab` (s)",
    "`diff` with itself (s)",
]


def timed(job, load, runs):
    """The result of `job` on what `load` returns, and its median time."""
    seconds = []
    for _ in range(runs):
        loaded = load()
        start = time.perf_counter()
        result = job(loaded)
        seconds.append(time.perf_counter() - start)
    return result, f"{statistics.median(seconds):.2f}"


def naive_audit(peer):
    ids = list(peer.get_vocab().values())
    texts = peer.decode_batch([[id] for id in ids], skip_special_tokens=False)
    encodings = peer.encode_batch_fast(texts, add_special_tokens=False)
    return [id for id, encoding in zip(ids, encodings, strict=True) if id not in encoding.ids]


def measure(source, runs):
    path = Path(source) / "tokenizer.json"
    if not path.exists():
        path = huggingface_hub.hf_hub_download(source, "tokenizer.json")
    tok = tw.load(source)
    tw.audit(tok)
    findings, audit = timed(tw.audit, lambda: tw.load(source), runs)
    accused, naive = timed(naive_audit, lambda: tokenizers.Tokenizer.from_file(str(path)), runs)
    _, vocab = timed(tw.Tokenizer.vocab, lambda: tw.load(source), runs)
    _, diff = timed(lambda pair: tw.diff(*pair), lambda: (tw.load(source), tw.load(source)), runs)
    counts = tok.vocab_size, (findings.finding == "unreachable").sum(), len(accused)
    return [tok.name, *(f"{count:,}" for count in counts), audit, naive, vocab, diff]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="*", default=SOURCES, help="folders or Hub names")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    rows = [measure(source, arguments.runs) for source in arguments.sources]
    for row in [HEADER, ["---", *["---:"] * (len(HEADER) - 1)], *rows]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
