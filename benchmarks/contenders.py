"""How each library loads a tokenizer.json and counts tokens per document.

Run as a script, in the library's own environment, it times one request per line of standard input.
"""

import functools
import gzip
import json
import sys
import time
from pathlib import Path

DOCUMENT_CHARS = 4000


@functools.cache
def read_text(path):
    data = Path(path).read_bytes()
    return (gzip.decompress(data) if str(path).endswith(".gz") else data).decode()


def documents(text):
    return [text[start : start + DOCUMENT_CHARS] for start in range(0, len(text), DOCUMENT_CHARS)]


def load_afresh(source):
    import tokwidget as tw

    # An older checkout keeps none.
    if kept := sys.modules.get("tokwidget.tokenizer.recently_loaded"):
        kept.forget()
    return tw.load(source)


def load_tokwidget(path):
    tok = load_afresh(path)
    return lambda texts: tok.count(texts, add_special_tokens=False)


def load_tokenizers_0(path):
    from tokenizers import Tokenizer

    tok = Tokenizer.from_file(path)
    return lambda texts: list(map(len, tok.encode_batch_fast(texts, add_special_tokens=False)))


def load_tokenizers_1(path):
    from tokenizers import Tokenizer

    tok = Tokenizer.from_file(path).compile()
    return lambda texts: list(map(len, tok.encode_batch(texts, add_special_tokens=False)))


def load_gigatoken(path):
    import awkward
    import gigatoken

    tok = gigatoken.Tokenizer(path)
    return lambda texts: awkward.num(tok.encode_batch(texts))


def load_tokie(path):
    import tokie

    tok = tokie.Tokenizer.from_json(path)
    return tok.count_tokens_batch


def load_fastokens(path):
    import fastokens
    import numpy as np

    tok = fastokens.Tokenizer.from_file(path)
    return lambda texts: np.diff(np.frombuffer(tok.encode_batch_flat(texts)[1], np.uint64))


def load_nanotoken(path):
    import nanotoken

    # Given a Path, it never asks the Hub.
    tok = nanotoken.Tokenizer(Path(path))
    return lambda texts: tok.encode_batch(texts, add_special_tokens=False).lengths


def load_snaptokens(path):
    import numpy as np
    import snaptokens

    tok = snaptokens.Tokenizer.from_file(path)
    return lambda texts: np.diff(np.frombuffer(tok.encode_batch_flat(texts)[1], np.uint64))


LOADERS = {
    "tokwidget": load_tokwidget,
    "tokenizers 0.23": load_tokenizers_0,
    "tokenizers 1.0": load_tokenizers_1,
    "gigatoken": load_gigatoken,
    "tokie": load_tokie,
    "fastokens": load_fastokens,
    "nanotoken": load_nanotoken,
    "snaptokens": load_snaptokens,
}


def time_count(name, tokenizer, corpus, step=1):
    """A fresh tokenizer and fresh strings, which hold no UTF-8 copy from an earlier run."""
    texts = documents(read_text(corpus))[::step] if corpus else []
    started = time.perf_counter()
    try:
        count = LOADERS[name](tokenizer)
    except Exception as error:
        return {"error": str(error)}
    # Some libraries finish loading on first use.
    count(["One line."])
    loaded, cpu_before = time.perf_counter(), time.process_time()
    counts = count(texts) if texts else []
    times = {"seconds": time.perf_counter() - loaded, "cpu": time.process_time() - cpu_before}
    return {"load": loaded - started, **times, "counts": list(map(int, counts))}


def time_stats(name, tokenizers, corpus):
    import tokwidget as tw

    loaded = {label: load_afresh(path) for label, path in tokenizers.items()}
    tw.stats(loaded, ["One line."], progress=False)
    texts = documents(read_text(corpus))
    started, cpu_before = time.perf_counter(), time.process_time()
    tokens = tw.stats(loaded, texts, progress=False).summary["tokens"]
    times = {"seconds": time.perf_counter() - started, "cpu": time.process_time() - cpu_before}
    return {**times, "counts": tokens.tolist()}


def time_reload(name, tokenizer):
    import tokwidget as tw

    started = time.perf_counter()
    load_afresh(tokenizer)
    loaded = time.perf_counter()
    tw.load(tokenizer)
    return {"load": loaded - started, "seconds": time.perf_counter() - loaded}


def time_vocabularies(name, old, new):
    """`id_map` and then `diff`, between two tokenizers that have just been loaded."""
    import tokwidget as tw

    old, new = load_afresh(old), load_afresh(new)
    started = time.perf_counter()
    rows, table = tw.id_map(old, new), tw.diff(old, new)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "counts": [len(rows), int(table["id_b"].count()), len(table)]}


@functools.cache
def single_calls(name, path):
    """The tokenizer stays loaded, as it does for someone who calls it in a loop."""
    if name == "tokwidget":
        tok = load_afresh(path)
    else:
        from tokenizers import Tokenizer

        tok = Tokenizer.from_file(path)
        tok = tok.compile() if name == "tokenizers 1.0" else tok
    return {
        "count": tok.count if name == "tokwidget" else lambda text: len(tok.encode(text)),
        "ids": lambda text: tok.encode(text).ids,
        "offsets": lambda text: tok.encode(text).offsets,
        "decode": lambda ids: tok.decode(ids, skip_special_tokens=True),
    }


def time_calls(name, tokenizer, call, inputs):
    function = single_calls(name, tokenizer)[call]
    started = time.perf_counter()
    for each in inputs:
        function(each)
    return {"seconds": (time.perf_counter() - started) / len(inputs)}


if __name__ == "__main__":
    jobs = {
        "count": time_count,
        "stats": time_stats,
        "calls": time_calls,
        "reload": time_reload,
        "vocabularies": time_vocabularies,
    }
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(jobs[request.pop("job")](sys.argv[1], **request)), flush=True)
