"""Single texts, loading, start-up and worst cases. Prints Markdown tables."""

import compileall
import random
import statistics
import tempfile
import time
from pathlib import Path

import tokwidget as tw
from contenders import read_text
from harness import (
    Contender,
    argument_parser,
    print_setting,
    print_table,
    process_seconds,
    readme_example,
    tokenizer_files,
)
from tokwidget.tokenizer import internals

BASELINE = "import numba, pandas, anywidget"
FIRST_ENCODE = "import tokwidget as tw; tw.load({!r}).encode('Waouf! M K T')"
PARTS = ("single", "load", "start", "worst")
# The call, the characters or ids that it gets, and how many calls make a run.
CALLS = {
    "`count`": ("count", 200, 200),
    "`.ids`": ("ids", 200, 200),
    "`.offsets`": ("offsets", 200, 200),
    "`.offsets`, 10 KB": ("offsets", 10_000, 5),
    "`decode`, 50": ("decode", 50, 200),
    "`decode`, 250,000": ("decode", 250_000, 1),
}


def ratios(times):
    """`times` has a row per run, ours first. Gives our time over each other's."""
    ours, *others = map(statistics.median, zip(*times, strict=True))
    return f"{'; '.join(f'{ours / other:.2f}' for other in others)} ({duration(ours)})"


def duration(seconds):
    return f"{seconds * 1e6:.0f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.3g} ms"


def single_calls(arguments, files):
    """No call gets an input that an earlier one had. The first run, which compiles, is left out."""
    names = ("tokwidget", "tokenizers 0.23", "tokenizers 1.0")
    contenders = [Contender(name, arguments.peers) for name in names]
    text, rows = read_text(arguments.corpora[0]), []
    for label, file in files.items():
        ids = tw.load(file).encode_batch([text], add_special_tokens=False)[0]
        rows.append([label])
        at = 0
        for call, size, count in CALLS.values():
            times = []
            for _ in range(arguments.runs + 1):
                starts, at = range(at, at + count * size, size), at + count * size
                inputs = [
                    ids[start : start + size].tolist()
                    if call == "decode"
                    else text[start : start + size]
                    for start in starts
                ]
                # Version 1.0 has no offsets.
                sides = contenders[: 2 if call == "offsets" else 3]
                answers = [
                    each.ask("calls", tokenizer=file, call=call, inputs=inputs) for each in sides
                ]
                times.append([answer["seconds"] for answer in answers])
            rows[-1].append(ratios(times[1:]))
    print_table(["÷ 0.23; ÷ 1.0", *CALLS], rows)


def loading(arguments, files):
    sides = [Contender(name, arguments.peers) for name in ("tokwidget", "tokenizers 1.0")]
    row = ["Load and a line ÷ 1.0"]
    for file in files.values():
        times = [
            [side.ask("count", tokenizer=file, corpus=None)["load"] for side in sides]
            for _ in range(arguments.runs + 1)
        ]
        row.append(ratios(times[1:]))
    print_table(["", *files], [row])


def start_up_row(label, warm, cold, baseline):
    return [label, *(f"{seconds / baseline:.2f} ({seconds:.2f} s)" for seconds in (warm, cold))]


def start_up(runs):
    # As pip does when it installs a package.
    compileall.compile_dir(Path(tw.__file__).parent, quiet=1)
    rows = []
    for sample in tw.SAMPLES:
        code = FIRST_ENCODE.format(sample)
        with tempfile.TemporaryDirectory() as cache:
            cold = process_seconds(code, cache)
            pairs = [[process_seconds(c, cache) for c in (code, BASELINE)] for _ in range(runs)]
        warm, baseline = map(statistics.median, zip(*pairs, strict=True))
        rows.append(start_up_row(f"One line under `{sample}`", warm, cold, baseline))
    rows.append(readme_row(runs))
    print_table(["A new process ÷ bare imports", "Kernels cached", "Nothing cached"], rows)


def readme_row(runs):
    code = readme_example()
    times = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            times.append([process_seconds(each, cache) for each in (code, code, BASELINE)])
    cold, warm, baseline = map(statistics.median, zip(*times, strict=True))
    return start_up_row("The README's example", warm, cold, baseline)


def count_seconds(tokenizer, text):
    """The best of three, each with an empty word cache."""
    times = []
    for _ in range(3):
        fresh = tw.Tokenizer(internals(tokenizer).spec)
        fresh.count(["One line."])
        started = time.perf_counter()
        fresh.count(text)
        times.append(time.perf_counter() - started)
    return min(times)


def worst_cases(files):
    rng, size = random.Random(0), 10_000_000
    texts = {
        "One letter": "a" * size,
        "Spaces": " " * size,
        "Digits": "".join(rng.choices("0123456789", k=size)),
        "DNA": "".join(rng.choices("ACGT", k=size)),
        "CJK": "".join(map(chr, rng.choices(range(0x4E00, 0x6000), k=size // 3))),
    }
    word_level = {"model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}}
    rows = []
    for label, source in {**files, "WordLevel": word_level}.items():
        tokenizer = tw.load(source)
        pairs = [
            [count_seconds(tokenizer, part) for part in (text, text[: len(text) // 10])]
            for text in texts.values()
        ]
        rows.append([label, *(f"{whole / tenth:.1f} ({whole:.2f} s)" for whole, tenth in pairs)])
    print_table(["10 MB ÷ 1 MB", *texts], rows)


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    files = tokenizer_files(arguments)
    print_setting(arguments.runs)
    if "single" in arguments.only:
        single_calls(arguments, files)
    if "load" in arguments.only:
        loading(arguments, files)
    if "start" in arguments.only:
        start_up(arguments.runs)
    if "worst" in arguments.only:
        worst_cases(files)
