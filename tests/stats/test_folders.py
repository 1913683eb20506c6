"""Folders, and files that are documents."""

import glob
import gzip
import ntpath
import zipfile

import datasets
import pandas as pd
import pytest

import tokwidget as tw


@pytest.fixture
def folder(tmp_path):
    files = {
        "README.md": "a b\r\nc\r\n",
        "src/__init__.py": "d\n",
        "src/deep/b.py": "a\nb\n",
        "src/notes.txt": "e\ne\n",
        ".git/HEAD": "ref",
        "src/.env": "KEY",
    }
    root = tmp_path / ".cache" / "data[1]"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


def documents(stats):
    return stats.groups.documents.droplevel("tokenizer").to_dict()


def test_a_folder_is_its_visible_files(letters, folder):
    stats = tw.stats(letters, folder, by="file")
    assert documents(stats) == {
        "README.md": 1,
        "src/__init__.py": 1,
        "src/deep/b.py": 1,
        "src/notes.txt": 2,
    }
    assert stats.groups.characters.tolist() == [6, 2, 4, 2]
    assert "document='line'" in stats.notes[0]


def test_a_glob_says_that_it_skips_folders(letters, folder):
    inside = glob.escape(str(folder))
    with pytest.warns(UserWarning, match="Folders skipped by .*: 1"):
        assert list(documents(tw.stats(letters, f"{inside}/*", by="file"))) == ["README.md"]
    assert len(tw.stats(letters, f"{inside}/**", by="file").groups) == 4
    assert len(tw.stats(letters, f"{inside}/s*", by="file").groups) == 3


def test_document_overrides_the_suffix(letters, folder):
    (folder / "package.json").write_text('{\n"name": "x"}')
    by_file = tw.stats(letters, folder, by="suffix", document="file")
    assert documents(by_file) == {".md": 1, ".json": 1, ".py": 2, ".txt": 1}
    by_line = tw.stats(letters, folder, by="folder", document="line")
    assert documents(by_line) == {".": 4, "src": 3, "src/deep": 2}


def test_a_tables_own_column_beats_the_files_label(letters, tmp_path):
    (tmp_path / "a.csv").write_text("file,text\nx,a\n")
    assert documents(tw.stats(letters, tmp_path, by=["file", "suffix"])) == {("x", ".csv"): 1}


def test_files_that_are_not_text_are_skipped_aloud(letters, folder):
    (folder / "logo.png").write_bytes(b"\x89PNG\0\0")
    (folder / "src" / "loop").symlink_to(folder)
    with pytest.warns(UserWarning, match=r"not text: 1, such as .*logo\.png"):
        assert tw.stats(letters, folder).summary.documents.item() == 5


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_a_card_is_no_part_of_its_dataset(letters, tmp_path, name):
    for card in ("README.md", "LICENSE", "readme.txt", "dataset_infos.json"):
        (tmp_path / card).write_text("b b b")
    (tmp_path / name).write_text('"a"')
    for document in (None, "line", "file"):
        stats = tw.stats(letters, tmp_path, by="file", document=document)
        assert documents(stats) == {name: 1} and "describe the data: 4" in stats.notes[0]


def test_other_files_among_tables_are_refused_with_ways_out_that_work(letters, tmp_path):
    (tmp_path / "load.py").write_text("b b b")
    (tmp_path / "a.jsonl").write_text('{"text": "a"}')
    with pytest.raises(tw.TokwidgetError, match=r"different kinds .*\*\.jsonl'"):
        tw.stats(letters, tmp_path)
    for corpus, options in ((sorted(tmp_path.iterdir()), {}), (tmp_path, {"document": "file"})):
        assert tw.stats(letters, corpus, **options).summary.documents.item() == 2
    with pytest.warns(UserWarning, match=r"no columns: 1, .*load\.py"):
        assert tw.stats(letters, tmp_path, column="text").summary.tokens.item() == 1


def test_files_that_differ_in_their_text_column_are_refused(letters, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}')
    (tmp_path / "b.jsonl").write_text('{"title": "a"}')
    with pytest.raises(tw.TokwidgetError, match="from 'title', but what came before from 'text'"):
        tw.stats(letters, tmp_path)


def test_a_folder_of_pdfs_is_not_measured_by_its_index(letters, tmp_path):
    for name in ("a.pdf", "b.docx", "index.md"):
        (tmp_path / name).write_text("a")
    with pytest.raises(tw.TokwidgetError, match=r"files like a\.pdf"):
        tw.stats(letters, tmp_path)
    (tmp_path / "index.md").rename(tmp_path / "data.csv").write_text("text\na")
    with pytest.warns(UserWarning, match="not text: 2"):
        assert tw.stats(letters, tmp_path).summary.documents.item() == 1


def test_the_desktop_ini_of_windows_is_skipped(letters, tmp_path):
    (tmp_path / "a.md").write_text("one")
    (tmp_path / "desktop.ini").write_text("[.ShellClassInfo]\r\n", encoding="utf-16")
    for corpus in (tmp_path, f"{tmp_path}/*"):
        assert tw.stats(letters, corpus).summary.documents.item() == 1


@pytest.mark.filterwarnings("ignore")
def test_no_note_holds_a_folders_name(letters, tmp_path):
    (folder := tmp_path / "Patient 7").joinpath("inner").mkdir(parents=True)
    files = {"a.csv": "Log\n\nid,text\n1,a\n,\nid,text\n", "b.csv": "", "c": "\0", "README": "a"}
    for name, text in files.items():
        (folder / name).write_text(text)
    notes = tw.stats(letters, [folder / "*", folder / "a.csv"]).notes
    assert len(notes) == 9 and "Patient" not in " ".join(notes)


def test_folders_that_libraries_write(letters, tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"], "year": [1, 2]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["year"])
    assert documents(tw.stats(letters, tmp_path / "parts", by="folder")) == {
        "year=1": 1,
        "year=2": 1,
    }
    with pytest.raises(tw.TokwidgetError, match=r"no column 'year'.* grouped by .*'folder'"):
        tw.stats(letters, tmp_path / "parts", by="year")
    dataset = datasets.Dataset.from_pandas(frame)
    datasets.DatasetDict(train=dataset, test=dataset.select([0])).save_to_disk(tmp_path / "saved")
    assert documents(tw.stats(letters, tmp_path / "saved", by="folder")) == {"test": 1, "train": 2}


def test_an_archive_is_read_as_the_file_inside_it(letters, tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.writestr("data/a.csv", "id,text\n1,a\n2,b\n")
        archive.writestr("__MACOSX/data/._a.csv", "\0")
    (tmp_path / "a.md.gz").write_bytes(gzip.compress(b"a\nb\n"))
    assert documents(tw.stats(letters, tmp_path / "download.zip", by="suffix")) == {".csv": 2}
    assert documents(tw.stats(letters, tmp_path / "a.md.gz", by="suffix")) == {".md": 1}


def test_wrong_folders(letters, folder, tmp_path, monkeypatch):
    with pytest.raises(tw.TokwidgetError, match="grouped by 'file', 'folder', 'suffix'"):
        tw.stats(letters, folder, by="language")
    (tmp_path / "empty").mkdir()
    with pytest.raises(tw.TokwidgetError, match="no text files"):
        tw.stats(letters, tmp_path / "empty")
    monkeypatch.setattr("tokwidget.corpus.files.text_readers.MAX_DOCUMENT_BYTES", 3)
    with pytest.raises(tw.TokwidgetError, match=r"README\.md has more than .* document='line'"):
        tw.stats(letters, folder)


def test_the_caches_of_a_saved_dataset_are_not_measured(letters, tmp_path):
    datasets.Dataset.from_dict({"text": ["a", "b"]}).save_to_disk(tmp_path)
    datasets.load_from_disk(tmp_path).map(lambda row: row)
    assert any(tmp_path.glob("cache-*.arrow"))
    for corpus in (tmp_path, f"{tmp_path}/*.arrow"):
        assert tw.stats(letters, corpus).summary.documents.item() == 2


def test_stale_shards_and_splits_of_a_saved_dataset_are_refused(letters, tmp_path):
    rows = datasets.Dataset.from_dict({"text": list("abcdeabcd")})
    datasets.DatasetDict(train=rows, old=rows).save_to_disk(tmp_path, num_shards={"train": 3})
    datasets.DatasetDict(train=rows.select(range(2))).save_to_disk(tmp_path)
    with pytest.raises(tw.TokwidgetError, match="two different saves"):
        tw.stats(letters, f"{tmp_path}/train/*.arrow")
    for shard in tmp_path.glob("train/*-of-00003.arrow"):
        shard.unlink()
    with pytest.raises(tw.TokwidgetError, match="old is a split of an earlier save"):
        tw.stats(letters, tmp_path)
    assert tw.stats(letters, tmp_path / "old").summary.documents.item() == 9


def test_shards_of_two_saves_are_refused(letters, tmp_path):
    for name in ("train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"):
        (tmp_path / f"{name}.txt").write_text("a")
    assert tw.stats(letters, tmp_path).summary.documents.item() == 3
    (tmp_path / "train-00000-of-00001.txt").write_text("a")
    with pytest.raises(tw.TokwidgetError, match="two different saves"):
        tw.stats(letters, tmp_path)


def test_a_file_is_read_once(letters, tmp_path):
    (tmp_path / "v1/x").mkdir(parents=True)
    (path := tmp_path / "v1/x/a.txt").write_text("a\n")
    (tmp_path / "latest").symlink_to("v1")
    assert documents(tw.stats(letters, tmp_path, by="file")) == {"v1/x/a.txt": 1}
    assert tw.stats(letters, f"{tmp_path}/v1/**/**/*.txt").summary.documents.item() == 1
    for corpus in ([path, tmp_path], f"{tmp_path}/*/x/a.txt"):
        with pytest.warns(UserWarning, match="read only once"):
            assert tw.stats(letters, corpus).summary.documents.item() == 1
    path.with_name("a.txt.gz").write_bytes(gzip.compress(b"a\n"))
    with pytest.raises(tw.TokwidgetError, match=r"a\.txt\.gz may be copies"):
        tw.stats(letters, tmp_path)
    assert tw.stats(letters, sorted(path.parent.iterdir())).summary.documents.item() == 2


def test_a_link_into_a_hidden_folder_is_followed(letters, tmp_path):
    (tmp_path / ".store/v1").mkdir(parents=True)
    (tmp_path / ".store/v1/a.txt").write_text("a")
    for name in ("latest", "stable"):
        (tmp_path / name).symlink_to(".store/v1")
    assert documents(tw.stats(letters, tmp_path, by="file")) == {"latest/a.txt": 1}


def test_files_on_two_drives_are_labelled_by_their_whole_paths(letters, tmp_path, monkeypatch):
    paths = [tmp_path / "c/a.txt", tmp_path / "d/a.txt"]
    for path in paths:
        path.parent.mkdir()
        path.write_text("a")

    def on_windows(_):
        return ntpath.commonpath(["C:/a", "D:/a"])

    monkeypatch.setattr("os.path.commonpath", on_windows)
    assert list(documents(tw.stats(letters, paths, by="file"))) == list(map(str, paths))


def test_a_glob_skips_what_a_folder_skips(letters, folder):
    (folder / "logo.png").write_bytes(b"\x89PNG\0\0")
    with pytest.warns(UserWarning, match=r"not text: 1, such as .*logo\.png"):
        stats = tw.stats(letters, f"{glob.escape(str(folder))}/**", document="file")
    assert stats.summary.documents.item() == 4
