"""Time and memory of `tw.train` against other BPE trainers, and `size_curve` against `count`.

    python benchmarks/training.py --qwen3 tokenizer.json english.txt.gz multilingual.txt.gz

Each library gets the text in memory and trains a byte-level vocabulary, in a process of its own.
Memory is the peak beyond what the process held with the text loaded. Linux only.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from contenders import documents, read_text
from harness import HERE, peer_python, print_setting, print_table

# GPT-2's, since gigatoken takes no other.
PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
BYTE_LEVEL = {
    "model": {"type": "BPE", "vocab": {}, "merges": []},
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
}
SEPARATOR = "<|end|>"


def prepare_tokwidget(texts, like=BYTE_LEVEL):
    import tokwidget as tw

    return lambda size: len(tw.train(texts, size, like=like))


def prepare_tokenizers(texts):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    def train(size):
        tok = Tokenizer(models.BPE())
        tok.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        options = {"vocab_size": size, "initial_alphabet": alphabet, "show_progress": False}
        tok.train_from_iterator(texts, trainers.BpeTrainer(**options))
        return tok.get_vocab_size()

    return train


def prepare_rustbpe(texts):
    import rustbpe

    def train(size):
        tok = rustbpe.Tokenizer()
        tok.train_from_iterator(iter(texts), size, pattern=PATTERN)
        return len(tok.get_mergeable_ranks())

    return train


def prepare_gigatoken(texts):
    import gigatoken

    data = SEPARATOR.join(texts).encode()
    return lambda size: len(gigatoken.train_bpe(data, size, [], separator=SEPARATOR.encode())[0])


TRAINERS = {
    "tokwidget": prepare_tokwidget,
    "tokwidget, default pattern": lambda texts: prepare_tokwidget(texts, like=None),
    "rustbpe": prepare_rustbpe,
    "gigatoken": prepare_gigatoken,
    "tokenizers 0.23": prepare_tokenizers,
}


def resident_megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def train_once(name, corpus, size, repeats):
    """Runs in the library's own process, and prints seconds, CPU seconds and megabytes."""
    texts = documents(read_text(corpus)) * repeats
    TRAINERS[name](texts[:3])(300)
    train = TRAINERS[name](texts)
    # This resets the high-water mark.
    Path("/proc/self/clear_refs").write_text("5")
    held, start, cpu = resident_megabytes("VmRSS"), time.perf_counter(), time.process_time()
    reached = train(size)
    figures = time.perf_counter() - start, time.process_time() - cpu
    assert reached == size, reached
    print("\n" + json.dumps([*figures, resident_megabytes("VmHWM") - held]))


def measure_training(name, corpus, arguments, repeats=1):
    python = sys.executable if name.startswith("tokwidget") else peer_python(name, arguments.peers)
    call = f"train_once({name!r}, {str(corpus.resolve())!r}, {arguments.size}, {repeats})"
    command = [Path(python).absolute(), "-c", f"from training import train_once; {call}"]
    done = subprocess.run(command, cwd=HERE, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def compare_training(corpus, arguments):
    runs = {name: [] for name in TRAINERS}
    for _ in range(arguments.runs):
        for name in TRAINERS:
            runs[name].append(measure_training(name, corpus, arguments))
    runs["tokwidget, the text 4 times"] = [measure_training("tokwidget", corpus, arguments, 4)]
    medians = {name: list(map(statistics.median, zip(*runs[name], strict=True))) for name in runs}
    ours = medians["tokwidget"][0]
    print_table(
        [f"{arguments.size:,} from {corpus.name}", "Time", "To tokwidget's", "CPU time", "Memory"],
        [
            [name, f"{wall:.2f} s", f"{wall / ours:.1f} ×", f"{cpu:.2f} s", f"{memory:,.0f} MB"]
            for name, (wall, cpu, memory) in medians.items()
        ],
    )


def curve_row(source, corpus, runs):
    """The first call on a tokenizer also orders its tokens, or for `count` fills its cache."""
    import tokwidget as tw

    texts, times = documents(read_text(corpus)), {}
    calls = {"count": lambda tok: tok.count(texts), "curve": lambda tok: tw.size_curve(tok, texts)}
    calls["curve"](tw.load(source))
    for _ in range(runs):
        tok = tw.load(source)
        for turn in ("first", "later"):
            for name, call in calls.items():
                start = time.perf_counter()
                call(tok)
                times.setdefault((turn, name), []).append(time.perf_counter() - start)
    row = [tok.name, corpus.name]
    for turn in ("first", "later"):
        count, curve = (statistics.median(times[turn, name]) for name in calls)
        row.append(f"{curve:.2f} s, {curve / count:.1f} × `count`")
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--qwen3", type=Path, required=True, help="Qwen3's tokenizer.json")
    parser.add_argument("--size", type=int, default=32_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peers", type=Path, default=HERE.parent / ".benchmark-peers")
    parser.add_argument("corpora", type=Path, nargs="+", help="text files, plain or .gz")
    arguments = parser.parse_args()
    print_setting(arguments.runs)
    for corpus in arguments.corpora:
        compare_training(corpus, arguments)
    sources = ["openai-community/gpt2", arguments.qwen3]
    print_table(
        ["`size_curve`", "Corpus", "First call", "Later calls"],
        [curve_row(s, corpus, arguments.runs) for s in sources for corpus in arguments.corpora],
    )


if __name__ == "__main__":
    main()
