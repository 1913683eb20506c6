"""Times `tw.stats` on conversations, masks included, against `apply_chat_template` on the batch.

    python benchmarks/chats.py english.txt.gz HuggingFaceTB/SmolLM2-135M-Instruct path/to/qwen3

The conversations are cut from the text file. transformers gets the same rows and is not asked for
masks, which it cannot give without tags in the template. Our lengths are checked against its own.
`tw.encode_chats` runs on the same rows too, and its time is given as a multiple of that of `stats`.
Last, `tok.chat(...).ids` and `apply_chat_template` are called on one unseen conversation at a time.
`--only single` runs just that.
"""

import argparse
import gzip
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import islice
from pathlib import Path

import tokwidget as tw
from harness import print_table

_CITY = {"type": "object", "properties": {"city": {"type": "string", "description": "A city."}}}
_TOOL = {"name": "weather", "description": "Says whether it rains.", "parameters": _CITY}
TOOLS = [{"type": "function", "function": _TOOL}]
# The characters in a question and in an answer, on average.
KINDS = {"short": (60, 140), "typical": (200, 700), "reasoning": (200, 700), "tools": (200, 700)}
SINGLE_CALLS = 200
TABLES = ("memory", "bulk", "single")
PEAK = """
import resource, sys, tokwidget as tw
source, path, call = sys.argv[1:]
if call == "stats":
    tw.stats(source, path, progress=False).summary
    result = 0
else:
    rows = tw.encode_chats(source, path)
    arrays = sum(2 * (ids.nbytes + sys.getsizeof(ids)) for ids in rows.input_ids)
    result = arrays + rows.memory_usage().sum()
unit = 2**20 if sys.platform == "darwin" else 2**10
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit - result / 2**20)
"""


def conversations(text, kind, count):
    rng = random.Random(0)

    def words(mean):
        start = rng.randrange(len(text))
        return text[start : start + 10 + int(rng.expovariate(1 / mean))].strip() or "Yes."

    question, answer = KINDS[kind]
    for _ in range(count):
        messages = [{"role": "system", "content": words(100)}] if rng.random() < 0.3 else []
        for _ in range(rng.randint(1, 4)):
            messages.append({"role": "user", "content": words(question)})
            if kind == "tools" and rng.random() < 0.5:
                function = {"name": "weather", "arguments": {"city": words(5)}}
                calls = [{"type": "function", "function": function}]
                messages.append({"role": "assistant", "content": "", "tool_calls": calls})
                messages.append({"role": "tool", "content": words(question)})
            thought = f"<think>\n{words(answer)}\n</think>\n\n" if kind == "reasoning" else ""
            messages.append({"role": "assistant", "content": thought + words(answer)})
        yield messages


def timed(function, clock):
    start = clock()
    result = function()
    return clock() - start, result


def race(source, text, arguments):
    from transformers import AutoTokenizer

    peer = AutoTokenizer.from_pretrained(source)
    tok = tw.load(peer)
    clock = time.process_time if arguments.cpu else time.perf_counter
    for kind in arguments.kinds:
        rows = list(conversations(text, kind, arguments.conversations))
        options = {"tools": TOOLS} if kind == "tools" else {}

        def ours(rows=rows, options=options):
            stats = tw.stats(tok, rows, chat=options, progress=False)
            stats.summary, stats.length_limits(2048)
            return stats.lengths.iloc[:, 0].tolist()

        def theirs(rows=rows, options=options):
            return list(map(len, peer.apply_chat_template(rows, **options)["input_ids"]))

        def encoded(rows=rows, options=options):
            return list(map(len, tw.encode_chats(tok, rows, chat=options).input_ids))

        ours(rows[:100]), encoded(rows[:100]), theirs(rows[:100])
        runs = [[timed(f, clock) for f in (ours, theirs, encoded)] for _ in range(arguments.runs)]
        assert all(lengths == run[1][1] for run in runs for _, lengths in run)
        own, other, rows_time = (statistics.median(run[n][0] for run in runs) for n in range(3))
        tokens = statistics.mean(runs[0][0][1])
        figures = f"{tokens:,.0f}", f"{own:.2f}", f"{other:.2f}", f"{other / own:.1f} ×"
        yield Path(source).name, kind, *figures, f"{rows_time / own:.2f} ×"


def single_calls(source, text, arguments):
    from transformers import AutoTokenizer

    peer = AutoTokenizer.from_pretrained(source)
    tok = tw.load(peer)
    clock = time.process_time if arguments.cpu else time.perf_counter
    for kind in arguments.kinds:
        options = {"tools": TOOLS} if kind == "tools" else {}
        made, runs = conversations(text, kind, SINGLE_CALLS * (arguments.runs + 1)), []
        while rows := list(islice(made, SINGLE_CALLS)):

            def ours(rows=rows, options=options):
                return [tok.chat(row, **options).ids for row in rows]

            def theirs(rows=rows, options=options):
                return [peer.apply_chat_template(row, **options)["input_ids"] for row in rows]

            (own, ids), (other, expected) = timed(ours, clock), timed(theirs, clock)
            assert ids == expected
            runs.append((own, other))
        # The first run is a warm-up.
        own, other = (statistics.median(side) for side in zip(*runs[1:], strict=True))
        each = (f"{seconds / SINGLE_CALLS * 1e6:,.0f}" for seconds in (own, other))
        yield Path(source).name, kind, *each, f"{own / other:.2f}"


def peaks(source, text, count):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "chats.jsonl"
        for size in (count, 10 * count):
            with path.open("w") as file:
                for messages in conversations(text, "typical", size):
                    print(json.dumps({"messages": messages}), file=file)
            command = [sys.executable, "-Wignore", "-c", PEAK, source, path]
            found = [subprocess.check_output([*command, call]) for call in ("stats", "encode")]
            yield f"{size:,}", *(f"{float(n):,.0f}" for n in (path.stat().st_size / 2**20, *found))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path, help="a text file, plain or .gz")
    parser.add_argument("sources", nargs="+", help="folders or Hub names with a chat template")
    parser.add_argument("--conversations", type=int, default=20_000)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    arguments = parser.parse_args()
    data = arguments.text.read_bytes()
    text = (gzip.decompress(data) if arguments.text.suffix == ".gz" else data).decode()
    warnings.simplefilter("ignore")

    # First, since a process starts with its parent's peak.
    if "memory" in arguments.only:
        header = ["Conversations", "JSONL, MiB", "stats, MiB", "encode_chats less its result, MiB"]
        print_table(header, peaks(arguments.sources[0], text, arguments.conversations))
    header = [
        "Template",
        "Conversations",
        "Tokens each",
        "tokwidget, s",
        "transformers, s",
        "Ratio",
        "encode_chats / stats",
    ]
    if "bulk" in arguments.only:
        print_table(header, [row for s in arguments.sources for row in race(s, text, arguments)])
    if "single" in arguments.only:
        header = ["Template", "Conversation", "tok.chat, µs", "transformers, µs", "Time ratio"]
        rows = [row for s in arguments.sources for row in single_calls(s, text, arguments)]
        print_table(header, rows)


if __name__ == "__main__":
    main()
