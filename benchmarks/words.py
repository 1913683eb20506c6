"""Times `tw.encode_words` against transformers with the usual loop that aligns the labels.

    python benchmarks/words.py english.txt.gz

The sentences are runs of 5 to 35 words of the text file. Each run has new ones and a tokenizer that
has seen no text. transformers gets them in batches of 1,000, as from `Dataset.map`. Our ids and
labels are checked against its own.
"""

import argparse
import random
import statistics
import time
import warnings
from itertools import islice
from pathlib import Path

import tokwidget as tw
from contenders import read_text
from harness import print_table
from tokwidget.tokenizer import Tokenizer, internals

TOKENIZERS = {
    "BERT": ("google-bert/bert-base-cased", {}),
    "RoBERTa": ("FacebookAI/roberta-base", {"add_prefix_space": True}),
    "XLM-R": ("FacebookAI/xlm-roberta-base", {}),
}
BATCH_ROWS, MAX_LENGTH = 1000, 128


def sentences(words, count):
    rng = random.Random(0)
    lists = (list(islice(words, rng.randint(5, 35))) for _ in range(count))
    return [{"tokens": own, "tags": rng.choices(range(9), k=len(own))} for own in lists if own]


def usual_loop(peer, rows):
    ids, labels = [], []
    for start in range(0, len(rows), BATCH_ROWS):
        batch = rows[start : start + BATCH_ROWS]
        words = [row["tokens"] for row in batch]
        encoded = peer(words, is_split_into_words=True, truncation=True, max_length=MAX_LENGTH)
        ids += encoded["input_ids"]
        for at, row in enumerate(batch):
            own, previous, tags = [], None, row["tags"]
            for word in encoded.word_ids(at):
                own.append(-100 if word is None or word == previous else tags[word])
                previous = word
            labels.append(own)
    return ids, labels


def main():
    from transformers import AutoTokenizer

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path, help="a text file, plain or .gz")
    parser.add_argument("--sentences", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    words, table = iter(read_text(arguments.text).split()), []
    corpora = [sentences(words, arguments.sentences) for _ in range(arguments.runs)]
    options = {"labels": "tags", "max_length": MAX_LENGTH}
    warnings.simplefilter("ignore")
    for name, (source, settings) in TOKENIZERS.items():
        peer, loaded, runs = AutoTokenizer.from_pretrained(source, **settings), tw.load(source), []
        tw.encode_words(loaded, corpora[0][:5000], **options)
        for rows in corpora:
            tok = Tokenizer(internals(loaded).fresh(name))
            started = clock()
            frame = tw.encode_words(tok, rows, **options)
            between = clock()
            expected = usual_loop(peer, rows)
            runs.append((between - started, clock() - between))
            found = tuple([row.tolist() for row in frame[c]] for c in ("input_ids", "labels"))
            assert found == expected
        own, other = (statistics.median(side) for side in zip(*runs, strict=True))
        table.append([name, f"{own:.2f}", f"{other:.2f}", f"{other / own:.1f} ×"])
    print_table(["Tokenizer", "encode_words, s", "transformers, s", "As fast"], table)


if __name__ == "__main__":
    main()
