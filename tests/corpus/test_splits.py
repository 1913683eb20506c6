"""What is read for training is one split."""

import ast
import re

import pytest

import tokwidget as tw
from tokwidget.corpus import ReadOptions, open_corpus

FOR_TRAINING = ReadOptions(one_split=True)


def documents(corpus):
    batches = open_corpus(corpus, FOR_TRAINING).batches()
    return [batch.texts.document(d) for batch in batches for d in range(len(batch.texts))]


def write(folder, names):
    for name in names:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'{{"text": "{name}"}}' if name.endswith("jsonl") else name)


@pytest.mark.parametrize(
    "names",
    [
        ["train.jsonl", "test.jsonl"],
        ["Train.txt", "valid.txt", "test.txt"],
        ["wiki.train.raw", "wiki.test.raw"],
        ["c4-train.00.jsonl", "c4-train.01.jsonl", "c4-validation.00.jsonl"],
        ["train/0.txt", "train/test_1.txt", "test/0.txt"],
        ["train/pos/0.txt", "train/neg/0.txt", "test/pos/0.txt"],
        ["en/train.jsonl", "fr/train.jsonl", "en/dev.jsonl"],
        ["data/train-00000-of-00001.jsonl", "data/holdout-00000-of-00001.jsonl"],
    ],
)
def test_files_of_several_splits_are_refused_with_a_way_out_that_works(tmp_path, names):
    write(tmp_path, names)
    for corpus in (tmp_path, f"{tmp_path}/**/*.*", [tmp_path / name for name in names]):
        with pytest.raises(tw.TokwidgetError, match=r"several splits: .*'train'") as caught:
            documents(corpus)
        example = ast.literal_eval(re.search("such as ('.*?'), so", str(caught.value))[1])
        assert sorted(documents(example)) == sorted(n for n in names if "train" in n.lower())


@pytest.mark.parametrize(
    "names",
    [
        ["train-0.jsonl", "train-1.jsonl"],
        ["train.py", "test_model.py", "model.py"],
        ["Train station.txt", "Test cricket.txt"],
        ["constraints.txt", "contest.txt"],
        ["train.txt", "test.txt", *(f"{number}.txt" for number in range(30))],
    ],
)
def test_other_files_are_read(tmp_path, names):
    write(tmp_path, names)
    assert sorted(documents(tmp_path)) == sorted(names)


def test_a_dataset_dict_and_its_folder_are_refused(tmp_path):
    datasets = pytest.importorskip("datasets")
    rows = {name: datasets.Dataset.from_dict({"text": [name]}) for name in ("fit", "holdout")}
    (splits := datasets.DatasetDict(rows)).save_to_disk(tmp_path)
    for corpus in (splits, tmp_path):
        with pytest.raises(tw.TokwidgetError, match="'fit', 'holdout'"):
            documents(corpus)
    assert (
        documents(tmp_path / "fit") == documents(datasets.DatasetDict(fit=rows["fit"])) == ["fit"]
    )
