"""Checks that transformers 4 does with each saved folder what it does with the original."""

import json
import sys
from pathlib import Path

import transformers
from transformers import AutoTokenizer, WhisperTokenizer

MESSAGES = [{"role": "user", "content": "Bonjour"}]


def behaviour(folder):
    tok = AutoTokenizer.from_pretrained(folder)
    found = {
        "inputs": dict(tok("All the bells", "ring")),
        "text": tok.decode(tok("HELLO ALL").input_ids),
        "roles": [tok.bos_token, tok.eos_token, tok.pad_token, getattr(tok, "image_token", None)],
        "chat": tok.chat_template and tok.apply_chat_template(MESSAGES),
        "size": len(tok),
    }
    if "MBart" in type(tok).__name__:
        found["target"] = tok(text_target="All the bells").input_ids
        assert found["target"][0] == tok.convert_tokens_to_ids("fr_XX")
    if "Whisper" in type(tok).__name__:
        # As WhisperProcessor opens it.
        slow = WhisperTokenizer.from_pretrained(folder, language="german", task="translate")
        found["whisper"] = (
            slow("Süß").input_ids,
            slow.normalize("The harbour"),
            slow.decode([50364, 64, 50400], decode_with_timestamps=True),
        )
    return found


def main(target):
    assert transformers.__version__.startswith("4.")
    cases = json.loads((target / "cases.json").read_text())
    for case in cases:
        saved = AutoTokenizer.from_pretrained(case["folder"])
        assert {text: saved(text).input_ids for text in case["ids"]} == case["ids"], case
        if case["original"]:
            ours, theirs = behaviour(case["folder"]), behaviour(case["original"])
            assert ours == theirs, (case["original"], ours, theirs)
    print(f"transformers {transformers.__version__} reads {len(cases)} saved folders alike.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
