"""What the speed benchmarks share: the five tokenizers, the contenders' processes, the tables."""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
import time
import venv
from pathlib import Path

HERE = Path(__file__).parent

# tokenizers 1.0 cannot share an environment with 0.23, and the others pin what they like.
PEER_PACKAGES = {
    "tokenizers 0.23": "tokenizers==0.23.3",
    "tokenizers 1.0": "tokenizers==1.0.0",
    "gigatoken": "gigatoken==0.10.*",
    "tokie": "tokie==0.1.4",
    "fastokens": "fastokens==0.3.5",
    "nanotoken": "nanotoken==0.1.0",
    "snaptokens": "snaptokens==0.2.6",
    "rustbpe": "rustbpe==0.1.0",
    "semchunk": "semchunk==4.1.1",
}


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--qwen3", type=Path, required=True, help="Qwen3's tokenizer.json")
    parser.add_argument("--llama", type=Path, required=True, help="a Llama 2 style tokenizer.json")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--peers", type=Path, default=HERE.parent / ".benchmark-peers")
    parser.add_argument("corpora", type=Path, nargs="+", help="text files, plain or .gz")
    return parser


def tokenizer_files(arguments):
    from huggingface_hub import hf_hub_download

    return {
        "GPT-2": hf_hub_download("openai-community/gpt2", "tokenizer.json"),
        "Qwen3": str(arguments.qwen3),
        "Llama 2 style": str(arguments.llama),
        "BERT": hf_hub_download("google-bert/bert-base-uncased", "tokenizer.json"),
        "XLM-R": hf_hub_download("FacebookAI/xlm-roberta-base", "tokenizer.json"),
    }


class Contender:
    """A library in a process of its own, which waits idle while the others run."""

    def __init__(self, name, peers, threads=None, checkout=HERE.parent):
        python = sys.executable if name == "tokwidget" else peer_python(name, peers)
        self.process = subprocess.Popen(
            [python, HERE / "contenders.py", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={
                **os.environ,
                "TOKWIDGET_THREADS": str(threads or ""),
                "PYTHONPATH": str(checkout),
            },
        )

    def ask(self, job, **arguments):
        self.process.stdin.write(json.dumps({"job": job, **arguments}) + "\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())


def peer_python(name, peers, *also):
    folder = peers / name.replace(" ", "-")
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "numpy", *map(PEER_PACKAGES.get, (name, *also))],
            check=True,
        )
        (folder / "installed").touch()
    return python


def readme_example():
    """The README's code. Its tokenizers are fetched now, so that no download is timed."""
    import tokwidget as tw

    readme = (HERE.parent / "README.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    for name in re.findall(r'"([\w-]+/[\w-]+)"', code):
        tw.load(name)
    return "import os; os.environ['HF_HUB_OFFLINE'] = '1'\n" + code


def process_seconds(code, cache, checkout=HERE.parent):
    """A new process from start to end, with its kernels in the folder `cache`."""
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout)}
    command = [sys.executable, "-P", "-c", code]
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def print_setting(runs):
    info = Path("/proc/cpuinfo")
    models = (
        [line for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    processor = models[0].partition(": ")[2] if models else platform.processor()
    ours = [f"{name} {importlib.metadata.version(name)}" for name in ("tokwidget", "numba")]
    peers = [package.replace("==", " ").removesuffix(".*") for package in PEER_PACKAGES.values()]
    print(
        f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python "
        f"{platform.python_version()}; {', '.join(ours + peers)}. Medians of {runs} runs.\n"
    )
