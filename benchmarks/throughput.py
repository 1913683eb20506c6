"""Tokens counted per document, by tokwidget and its peers in turn. Prints Markdown tables."""

import statistics

from contenders import read_text
from harness import (
    PEER_PACKAGES,
    Contender,
    argument_parser,
    print_setting,
    print_table,
    tokenizer_files,
)

ORACLE = "tokenizers 0.23"
ONE_THREAD = "tokwidget, one thread"


def time_cell(contenders, tokenizer, corpus, runs):
    """Median seconds by contender, and for each the documents it counts unlike the oracle."""
    results = {name: [] for name in contenders}
    for run in range(runs):
        for name, contender in contenders.items():
            # The oracle takes longer than all the others together.
            if name != ORACLE or run == 0:
                results[name].append(contender.ask("count", tokenizer=tokenizer, corpus=corpus))
    expected = results[ORACLE][0]["counts"]
    seconds, wrong = {}, {}
    for name, answers in results.items():
        if "error" not in answers[0]:
            seconds[name] = statistics.median(answer["seconds"] for answer in answers)
            wrong[name] = max(
                sum(a != b for a, b in zip(answer["counts"], expected, strict=True))
                for answer in answers
            )
    if wrong["tokwidget"] or wrong[ONE_THREAD]:
        raise SystemExit(f"tokwidget counts {corpus} unlike {ORACLE} under {tokenizer}.")
    return seconds, wrong


def main():
    arguments = argument_parser(__doc__).parse_args()
    files, corpora = tokenizer_files(arguments), list(map(str, arguments.corpora))
    shown = ["tokwidget", *PEER_PACKAGES]
    contenders = {name: Contender(name, arguments.peers) for name in shown}
    contenders[ONE_THREAD] = Contender("tokwidget", arguments.peers, threads=1)
    # Compiles the kernels, or loads them.
    for name in ("tokwidget", ONE_THREAD):
        contenders[name].ask("stats", tokenizers=files, corpus=corpora[-1])

    rows, ratios, scalings, peers_on_first = [], [], [], 0.0
    for label, file in files.items():
        for path, corpus in zip(arguments.corpora, corpora, strict=True):
            seconds, wrong = time_cell(contenders, file, corpus, arguments.runs)
            megabytes = len(read_text(corpus).encode()) / 1e6
            fastest = min(seconds[name] for name in PEER_PACKAGES if name in seconds)
            peers_on_first += fastest if corpus == corpora[0] else 0
            ratios.append(fastest / seconds["tokwidget"])
            scalings.append(seconds[ONE_THREAD] / seconds["tokwidget"])
            speeds = [
                f"{megabytes / seconds[name]:.0f}{'†' * bool(wrong[name])}"
                if name in seconds
                else "–"
                for name in shown
            ]
            name = path.name.partition(".")[0]
            rows.append([label, name, *speeds, f"{ratios[-1]:.2f}", f"{scalings[-1]:.2f}"])
    means = [f"**{statistics.geometric_mean(values):.2f}**" for values in (ratios, scalings)]
    rows.append(["Geometric mean", "", *[""] * len(shown), *means])

    print_setting(arguments.runs)
    print_table(["Tokenizer", "Corpus", *shown, "× fastest peer", "× one thread"], rows)
    print(f"MB/s. † Some counts differ from those of {ORACLE}. – Cannot load the tokenizer.\n")
    together = statistics.median(
        contenders["tokwidget"].ask("stats", tokenizers=files, corpus=corpora[0])["seconds"]
        for _ in range(arguments.runs)
    )
    print(
        f"`tw.stats` with all five on the first corpus takes {together:.2f} s: "
        f"{together / peers_on_first:.2f} of the {peers_on_first:.2f} s that the fastest peers "
        "need just to count."
    )


if __name__ == "__main__":
    main()
