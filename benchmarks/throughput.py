"""Tokens counted per document, by tokwidget and its peers in turn. Prints Markdown tables.

Every run loads its tokenizer afresh, so no library has seen the text that it is timed on.
"""

import statistics

from contenders import LOADERS, read_text
from harness import Contender, argument_parser, print_setting, print_table, tokenizer_files

PEERS = [name for name in LOADERS if name != "tokwidget"]
ORACLE = "tokenizers 0.23"
ONE_THREAD = "tokwidget, one thread"
# The oracle would take longer than all the others together, so it gets one document in so many.
ORACLE_STEP = 8
# A peer that needs this many times as long as the fastest runs only once.
FAR_BEHIND = 2


def time_cell(contenders, tokenizer, corpus, runs):
    """Median seconds by contender, and for each whether it counts unlike the oracle."""
    job = {"tokenizer": tokenizer, "corpus": corpus}
    oracle = contenders[ORACLE].ask("count", step=ORACLE_STEP, **job)
    firsts = {name: each.ask("count", **job) for name, each in contenders.items() if name != ORACLE}
    results = {name: [answer] for name, answer in firsts.items() if "error" not in answer}
    fastest = min(firsts[name]["seconds"] for name in results if name in PEERS)
    for _ in range(runs - 1):
        for name, answers in results.items():
            if name not in PEERS or answers[0]["seconds"] < FAR_BEHIND * fastest:
                answers.append(contenders[name].ask("count", **job))
    seconds, wrong = {ORACLE: oracle["seconds"] * ORACLE_STEP}, {ORACLE: False}
    for name, answers in results.items():
        seconds[name] = statistics.median(answer["seconds"] for answer in answers)
        wrong[name] = any(answer["counts"][::ORACLE_STEP] != oracle["counts"] for answer in answers)
    if wrong["tokwidget"] or wrong[ONE_THREAD]:
        raise SystemExit(f"tokwidget counts {corpus} unlike {ORACLE} under {tokenizer}.")
    return seconds, wrong


def time_stats(contender, files, corpus, runs):
    answers = [contender.ask("stats", tokenizers=files, corpus=corpus) for _ in range(runs)]
    return statistics.median(answer["seconds"] for answer in answers)


def cpu_of_more_threads(files, corpus, runs):
    """The CPU time of counting with each tokenizer on eight threads, over that on two."""
    contenders = {threads: Contender("tokwidget", None, threads) for threads in (8, 2)}
    totals = dict.fromkeys(contenders, 0.0)
    for file in files.values():
        times = {threads: [] for threads in contenders}
        # The first run loads the kernels.
        for _ in range(runs + 1):
            for threads, contender in contenders.items():
                times[threads].append(contender.ask("count", tokenizer=file, corpus=corpus)["cpu"])
        for threads in totals:
            totals[threads] += statistics.median(times[threads][1:])
    return totals[8] / totals[2]


def main():
    arguments = argument_parser(__doc__).parse_args()
    files, runs = tokenizer_files(arguments), arguments.runs
    corpora = {path.name.partition(".")[0]: str(path) for path in arguments.corpora}
    shown = ["tokwidget", *PEERS]
    contenders = {name: Contender(name, arguments.peers) for name in shown}
    contenders[ONE_THREAD] = Contender("tokwidget", arguments.peers, threads=1)
    # Compiles the kernels, or loads them.
    for name in ("tokwidget", ONE_THREAD):
        contenders[name].ask("stats", tokenizers=files, corpus=str(arguments.corpora[-1]))

    rows, ratios, scalings, peers_total = [], [], [], dict.fromkeys(corpora, 0.0)
    for label, file in files.items():
        for name, corpus in corpora.items():
            seconds, wrong = time_cell(contenders, file, corpus, runs)
            megabytes = len(read_text(corpus).encode()) / 1e6
            fastest = min(seconds[peer] for peer in PEERS if peer in seconds)
            peers_total[name] += fastest
            ratios.append(fastest / seconds["tokwidget"])
            scalings.append(seconds[ONE_THREAD] / seconds["tokwidget"])
            speeds = [
                f"{megabytes / seconds[each]:.0f}{'†' * bool(wrong[each])}"
                if each in seconds
                else "–"
                for each in shown
            ]
            rows.append([label, name, *speeds, f"{ratios[-1]:.2f}", f"{scalings[-1]:.2f}"])
    means = [statistics.geometric_mean(values) for values in (ratios, scalings)]
    rows.append(["Geometric mean", "", *[""] * len(shown), *(f"**{mean:.2f}**" for mean in means)])

    print_setting(runs)
    print_table(["Tokenizer", "Corpus", *shown, "× fastest peer", "× one thread"], rows)
    print(f"MB/s. † Some counts differ from those of {ORACLE}. – Cannot load the tokenizer.")
    print("Each run has a freshly loaded tokenizer: no cache has seen the text.\n")

    summary = [
        ["`tok.count` over the fastest peer's speed, the worst cell", f"{min(ratios):.2f}"],
        ["The same, geometric mean", f"{means[0]:.2f}"],
    ]
    for name, corpus in corpora.items():
        together = time_stats(contenders["tokwidget"], files, corpus, runs)
        work = f"`tw.stats` with all five on {name}, over the fastest peers' summed time"
        summary.append([work, f"{together / peers_total[name]:.2f} ({together:.2f} s)"])
    name, corpus = next(iter(corpora.items()))
    work = f"`tok.count` on {name}: CPU time with `TOKWIDGET_THREADS=8`, over that with 2"
    summary.append([work, f"{cpu_of_more_threads(files, corpus, runs):.2f}"])
    print_table(["Work", "Ratio"], summary)


if __name__ == "__main__":
    main()
