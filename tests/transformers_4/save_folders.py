"""Saves a folder of each kind, and lists what `open_folders.py` must find in it."""

import json
import runpy
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

import tokwidget as tw

DATA = Path(__file__).parent.parent / "data"
OVERRULED = runpy.run_path(str(DATA.with_name("overruled_folders.py")))
TEXTS = ["All the bells ring at 12", " Süß,  ગુજરાતી <|endoftext|>\n"]
ON_THE_HUB = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased",
    "facebook/wav2vec2-base-960h",
    "google-bert/bert-base-cased",
    "openai-community/gpt2",
    "openai/whisper-tiny",
]


def with_a_role_of_its_own(folder):
    tw.load("numbers-bpe").save(folder)
    config = json.loads((folder / "tokenizer_config.json").read_text("utf-8"))
    config |= {"extra_special_tokens": {"image_token": "[UNK]"}}
    (folder / "tokenizer_config.json").write_text(json.dumps(config), "utf-8")
    return folder


def main(target):
    files = ["*token*.json", "vocab.*", "merges.txt", "config.json", "normalizer.json"]
    originals = [snapshot_download(name, allow_patterns=files) for name in ON_THE_HUB]
    originals += [
        DATA / "saved-vits",
        DATA / "saved-mbart",
        with_a_role_of_its_own(Path(tempfile.mkdtemp(dir=target))),
    ]
    toks = [(tw.load(original), str(original)) for original in originals]
    edits = {"add": ["ring"], "special_tokens": {"pad": "<padding>"}}
    small = [*tw.SAMPLES, *(DATA / f"saved-{kind}" for kind in ("ctc", "vits", "mbart", "whisper"))]
    *others, whisper = [tw.edit(source, **edits) for source in small if source != "arabic-ctc"]
    # Its new token would be taken for a timestamp.
    toks += [(tok, None) for tok in (*others, tw.prune(whisper, vocab_size=len(whisper)))]
    cases = [
        {
            "folder": str(tok.save(target / str(number))),
            "original": original,
            "ids": {text: tok.encode(text).ids for text in TEXTS},
        }
        for number, (tok, original) in enumerate(toks)
    ]
    for name, (content, settings) in OVERRULED["CASES"].items():
        (folder := target / name).mkdir()
        (folder / "tokenizer.json").write_text(json.dumps(content))
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
        tok = tw.load(folder)
        ids = {text: tok.encode(text).ids for text in OVERRULED["TEXTS"]}
        for each in (folder, tok.save(folder / "saved")):
            cases.append({"folder": str(each), "original": None, "ids": ids})
    (target / "cases.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
