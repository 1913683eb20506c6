"""Times `load`, `to_dict` and `save` for each format, over the call that a user would else make.

    python benchmarks/files.py FOLDER [--only qwen3] [--runs 5]

FOLDER is `shared/tokenizers`. Both sides run in turns in one process, with warm kernels. A load
ends with one encoded line, since either side may put work off until then.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import sentencepiece
import tiktoken
import tiktoken.load
import tokenizers
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer, BertTokenizer, CLIPTokenizer

import tokwidget as tw
from harness import print_table
from tokwidget.tokenizer import recently_loaded

LINE = "The ferry leaves at nine."


def ranks(path):
    pattern = r" ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+"
    table = tiktoken.load.load_tiktoken_bpe(str(path))
    return tiktoken.Encoding("ranks", pat_str=pattern, mergeable_ranks=table, special_tokens={})


def cases(folder):
    """Label -> the source, and the peer's name and loader."""
    hub = {
        name.partition("/")[2]: Path(
            snapshot_download(name, allow_patterns=["*token*", "vocab.*", "config.json"])
        )
        for name in ("google-bert/bert-base-cased", "FacebookAI/xlm-roberta-base")
    }
    auto = "AutoTokenizer", AutoTokenizer.from_pretrained
    pieces = "sentencepiece", lambda path: sentencepiece.SentencePieceProcessor(str(path))
    return {
        "qwen3": (folder / "qwen3", *auto),
        **{name: (path, *auto) for name, path in hub.items()},
        "tokenizer.json": (
            folder / "qwen3/tokenizer.json",
            "tokenizers",
            lambda path: tokenizers.Tokenizer.from_file(str(path)),
        ),
        "vocab.txt": (
            hub["bert-base-cased"] / "vocab.txt",
            "BertTokenizer",
            lambda path: BertTokenizer(str(path)),
        ),
        "vocab.json": (
            folder / "clip/vocab.json",
            "CLIPTokenizer",
            lambda path: CLIPTokenizer(str(path), str(path.with_name("merges.txt"))),
        ),
        "BPE .model": (folder / "mistral-v0.3/tokenizer.model", *pieces),
        "Unigram .model": (folder / "xlnet/spiece.model", *pieces),
        "rank file": (folder / "tiktoken/o200k_base.tiktoken", "tiktoken", ranks),
        "GGUF": (
            folder / "gguf/gpt-2.gguf",
            "AutoTokenizer",
            lambda path: AutoTokenizer.from_pretrained(path.parent, gguf_file=path.name),
        ),
    }


def ratio(ours, theirs, runs):
    def seconds(job):
        recently_loaded.forget()
        started = time.process_time()
        job()
        return time.process_time() - started

    pairs = [(seconds(ours), seconds(theirs)) for _ in range(runs)]
    mine, other = map(statistics.median, zip(*pairs, strict=True))
    return f"{mine / other:.2f} ({mine * 1e3:.0f} ms)"


def saved(save):
    with tempfile.TemporaryDirectory() as folder:
        save(folder)


def row(source, load, runs):
    tok, peer = tw.load(source), load(source)
    assert tok.encode(LINE).ids and peer.encode(LINE)
    cells = [ratio(lambda: tw.load(source).encode(LINE), lambda: load(source).encode(LINE), runs)]
    backend = getattr(peer, "backend_tokenizer", peer)
    if not hasattr(backend, "to_str"):
        return [*cells, "", ""]
    save = getattr(peer, "save_pretrained", lambda folder: peer.save(f"{folder}/tokenizer.json"))
    cells.append(ratio(tok.to_dict, lambda: json.loads(backend.to_str()), runs))
    return [*cells, ratio(lambda: saved(tok.save), lambda: saved(save), runs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", help="labels of rows")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    # Or tiktoken keeps a copy of the rank file.
    os.environ["TIKTOKEN_CACHE_DIR"] = ""
    rows = [
        [label, peer, *row(source, load, arguments.runs)]
        for label, (source, peer, load) in cases(arguments.folder).items()
        if label in (arguments.only or [label])
    ]
    print_table(["Source", "Peer", "`load`", "`to_dict`", "`save`"], rows)


if __name__ == "__main__":
    main()
