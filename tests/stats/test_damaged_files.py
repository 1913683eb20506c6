"""A damaged file gives figures or the package's error, and a failed download gives the error."""

import bz2
import gzip
import io
import lzma
import random
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import tokwidget as tw
from tokwidget.corpus import ReadOptions, open_corpus
from tokwidget.corpus.files import text_readers

FRAME = pd.DataFrame({"lang": ["en", "fr", "hi"] * 2, "text": ['a, "b"', "é\nà", "नमस्ते"] * 2})
TABLE = pa.Table.from_pandas(FRAME)
CSV = FRAME.to_csv(index=False).encode()
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:abc\nsize 123\n"
PAGE = b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>\n"
SPLICES = [b'"', b"\n", b"\r", b",", b"\0", b"\xff", b"null\n", b"\\ud83d", b"[", b"{", b"\xff" * 4]


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def arrow(new, file):
    with new(file, TABLE.schema) as writer:
        writer.write_table(TABLE, max_chunksize=4)


def zipped(file, *names):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), CSV, zipfile.ZIP_DEFLATED)


SOUND = {
    "a.txt": CSV,
    "a.md": CSV,
    "a.csv": CSV,
    "a.tsv": FRAME.to_csv(sep="\t").encode(),
    "a.jsonl": FRAME.to_json(orient="records", lines=True, force_ascii=False).encode(),
    "a.json": FRAME.to_json(orient="records", indent=1).encode(),
    "a.parquet": FRAME.to_parquet(compression=None),
    "a.feather": written(lambda file: arrow(pa.ipc.new_file, file)),
    "a.arrow": written(lambda file: arrow(pa.ipc.new_stream, file)),
    "a.csv.gz": gzip.compress(CSV, mtime=0),
    "a.csv.bz2": bz2.compress(CSV),
    "a.csv.xz": lzma.compress(CSV),
    "a.csv.zst": pa.compress(CSV, "zstd", asbytes=True),
    "a.csv.zip": written(lambda file: zipped(file, "a.csv")),
}


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, splice = rng.randrange(len(data) + 1), rng.choice([*SPLICES, rng.randbytes(1)])
        removed = rng.choice([0, len(splice), len(splice), len(splice), 9, len(data)])
        data[at : at + removed] = splice
    return data


@pytest.mark.parametrize("name", SOUND)
def test_any_damage_gives_valid_text_or_an_error(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_readers, "READ_BYTES", 40)
    rng, path, refused = random.Random(name), tmp_path / name, 0
    options = ReadOptions(by="file" if name in ("a.txt", "a.md") else "lang")
    for _ in range(150):
        path.write_bytes(damaged(SOUND[name], rng))
        try:
            blocks = list(open_corpus(path, options).batches())
        except tw.TokwidgetError as error:
            assert name in str(error) and len(str(error)) < 600
            refused += 1
            continue
        for block in blocks:
            assert len(list(map(block.texts.document, range(len(block.texts))))) == len(
                block.groups
            )
            assert "".join(map(str, block.labels)).encode() or block.labels == [""]
    assert refused


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl", "a.parquet", "a.csv.gz", "a.zip"])
def test_a_pointer_is_refused(letters, tmp_path, name):
    (tmp_path / name).write_bytes(POINTER)
    with pytest.raises(tw.TokwidgetError, match="git lfs pull"):
        tw.stats(letters, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", PAGE, "web page"),
        ("a.csv", b"404: Not Found", "server's error"),
        ("a.jsonl.gz", gzip.compress(PAGE, mtime=0), "web page"),
        ("a.txt.gz", b"", "empty archive"),
        ("a.txt.gz", gzip.compress(b"", mtime=0), "empty archive"),
        ("a.txt.xz", b"", "empty archive"),
        ("a.zip", written(zipped), "empty archive"),
        ("a.zip", written(lambda file: zipped(file, "a.csv", "b.csv")), "Unzip"),
        ("a.tar.gz", gzip.compress(b"a", mtime=0), "Unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_download_is_refused(letters, tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(tw.TokwidgetError, match=message):
        tw.stats(letters, tmp_path / name)


def test_a_page_can_be_measured_on_purpose(letters, tmp_path):
    for name, options in (("a.html", {}), ("a.txt", {"document": "file"})):
        (tmp_path / name).write_bytes(PAGE)
        assert tw.stats(letters, tmp_path / name, **options).summary["bytes"].item() == len(PAGE)


@pytest.mark.parametrize("label", [rb"\ud83d", rb"\udc00"])
@pytest.mark.parametrize("sound_rows", [0, 1])
def test_a_label_with_a_lone_surrogate_is_refused(
    letters, tmp_path, monkeypatch, label, sound_rows
):
    monkeypatch.setattr(text_readers, "READ_BYTES", 1)
    row = b'{"text": "a", "l": "%s"}\n'
    (tmp_path / "a.jsonl").write_bytes(row % b"x" * sound_rows + row % label)
    with pytest.raises(tw.TokwidgetError, match="surrogate"):
        tw.stats(letters, tmp_path / "a.jsonl", by="l")


def test_invalid_text_and_an_absurd_length_name_their_file(letters, tmp_path):
    (tmp_path / "a.parquet").write_bytes(SOUND["a.parquet"].replace("à".encode(), b"\xff\xff"))
    message = pa.ipc.read_message(TABLE.to_batches(4)[0].serialize())
    lengths = (length.to_bytes(8, "little") for length in (message.body.size, 1 << 60))
    (tmp_path / "a.arrow").write_bytes(SOUND["a.arrow"].replace(*lengths))
    for name in ("a.parquet", "a.arrow"):
        with pytest.raises(tw.TokwidgetError, match=f"Cannot read .*{name}"):
            tw.stats(letters, tmp_path / name, column="text")
