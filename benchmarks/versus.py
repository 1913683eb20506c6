"""This checkout's times beside another's, taking turns. Prints Markdown tables."""

import compileall
import statistics
import tempfile
from pathlib import Path

from harness import (
    HERE,
    Contender,
    argument_parser,
    print_setting,
    print_table,
    process_seconds,
    readme_example,
    tokenizer_files,
)

PARTS = ("reload", "vocabularies", "start", "stats", "count")


def row(work, pairs):
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return [work, f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.3f}"]


def in_turns(contenders, runs, clock, job, **arguments):
    """Pairs of seconds. The first run, which may compile, is left out."""
    answers = [[each.ask(job, **arguments) for each in contenders] for _ in range(runs + 1)]
    if any(ours["counts"] != theirs["counts"] for ours, theirs in answers):
        raise SystemExit(f"The two checkouts count differently: {arguments}")
    return [[answer[clock] for answer in pair] for pair in answers[1:]]


def start_up_rows(checkouts, runs):
    code, cold, warm = readme_example(), [], []
    for checkout in checkouts:
        # As pip does when it installs a package.
        compileall.compile_dir(checkout / "tokwidget", quiet=1)
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            for times in (cold, warm, warm):
                times.append([process_seconds(code, cache, each) for each in checkouts])
    return [row("The README's example, nothing cached", cold), row("The same, cached", warm)]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--other", type=Path, required=True, help="the other checkout")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cpu", action="store_true", help="processor time for stats and count")
    arguments = parser.parse_args()
    clock = "cpu" if arguments.cpu else "seconds"
    files, runs = tokenizer_files(arguments), arguments.runs
    corpora = {path.name.partition(".")[0]: str(path) for path in arguments.corpora}
    checkouts = [HERE.parent, arguments.other.resolve()]
    contenders = [Contender("tokwidget", None, checkout=each) for each in checkouts]
    print_setting(runs)
    if "reload" in arguments.only:
        rows = []
        for label, source in {**files, "GPT-2, by its Hub name": "openai-community/gpt2"}.items():
            answers = [contenders[0].ask("reload", tokenizer=source) for _ in range(runs)]
            rows.append(row(label, [(each["seconds"], each["load"]) for each in answers]))
        print_table(["Loading", "Again, s", "First, s", "Ratio"], rows)
    rows = start_up_rows(checkouts, (runs + 2) // 3) if "start" in arguments.only else []
    if "vocabularies" in arguments.only:
        pairs = in_turns(
            contenders, runs, "seconds", "vocabularies", old=files["XLM-R"], new=files["Qwen3"]
        )
        rows.append(row("`id_map` and `diff`, from XLM-R to Qwen3", pairs))
    for name, corpus in corpora.items() if "stats" in arguments.only else ():
        pairs = in_turns(contenders, runs, clock, "stats", tokenizers=files, corpus=corpus)
        rows.append(row(f"`stats` of five, {name}", pairs))
    for label, file in files.items() if "count" in arguments.only else ():
        for name, corpus in corpora.items():
            pairs = in_turns(contenders, runs, clock, "count", tokenizer=file, corpus=corpus)
            rows.append(row(f"`count`, {label}, {name}", pairs))
    print_table(["Work", "This checkout, s", "The other, s", "Ratio"], rows)


if __name__ == "__main__":
    main()
