import json
import random

import tokenizers

from tokwidget.formats import sources


def test_scores_are_rounded_as_tokenizers_rounds_them(tmp_path):
    rng = random.Random(0)
    literals = [repr(rng.uniform(-20, 1)) for _ in range(500)]
    literals += [f"{rng.uniform(-20, 0):.{digits}{form}}" for digits in range(30) for form in "fe"]
    literals += ["0", "-7", "-0.0", "1E2", "-1e-320", "-0." + "0" * 40 + "123"]
    entries = ",".join(f'["{i}", {literal}]' for i, literal in enumerate(literals))
    path = tmp_path / "tokenizer.json"
    path.write_text(f'{{"model": {{"type": "Unigram", "unk_id": 0, "vocab": [{entries}]}}}}')
    saved = json.loads(tokenizers.Tokenizer.from_file(str(path)).to_str())
    expected = [score for _, score in saved["model"]["vocab"]]
    assert sources.read(path).model.scores.tolist() == expected
    assert expected != [float(literal) for literal in literals]
    parsed = json.loads(path.read_text())
    assert sources.read(parsed).model.scores.tolist()[:500] == expected[:500]
