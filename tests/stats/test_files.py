"""Corpus files, as people save them."""

import csv
import gzip
import json
import lzma
import random
import sys
import tracemalloc
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import tokwidget as tw
from tokwidget.corpus import ReadOptions, open_corpus
from tokwidget.corpus.files import csv_reader, json_reader, text_readers

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=3),
}
SAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": lambda data: data.removesuffix(b"\n"),
    "blank lines": lambda data: b"\n  \n" + data + b"\n  \n",
}


def documents(path, **options):
    return [
        None if block.missing[place] else block.texts.document(place)
        for block in open_corpus(path, ReadOptions(**options)).batches()
        for place in range(len(block.texts))
    ]


@pytest.fixture
def write(tmp_path):
    def write(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write


@pytest.fixture
def table(frame):
    frame.loc[8] = [8, "en", "two\n\nlines"]
    frame.loc[9] = [9, "fr", None]
    return frame.reset_index(drop=True)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".zst", ".lz4", ".xz", ".zip"])
def test_formats(pair, table, tmp_path, assert_same, suffix, compression):
    plain, path = tmp_path / f"plain.{suffix}", tmp_path / f"corpus.{suffix}{compression}"
    WRITERS[suffix](table, plain)
    if compression == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(plain, plain.name)
    else:
        with lzma.open(path, "wb") if compression == ".xz" else pa.output_stream(path) as file:
            file.write(plain.read_bytes())
    assert_same(tw.stats(pair, path, by="lang"), tw.stats(pair, table, by="lang"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl"])
@pytest.mark.parametrize("change", SAVED)
def test_ways_of_saving_change_nothing(table, tmp_path, suffix, change):
    path = tmp_path / f"corpus.{suffix}"
    WRITERS[suffix](table, path)
    path.write_bytes(SAVED[change](path.read_bytes()))
    assert documents(path, column="text") == [*table.text[:-1], None]


@pytest.mark.parametrize(
    ("name", "data", "options", "expected"),
    [
        ("a.txt", '\ufeffNA\r\n\r\n"x,\ty\u2028z', {}, ["NA", "", '"x,\ty\u2028z']),
        ("a.txt", "", {}, []),
        ("a.txt", "é\n".encode("utf-16"), {"encoding": "utf-16"}, ["é"]),
        ("a.csv", "", {}, []),
        ("a.csv", "id,text\n", {"column": "text"}, []),
        ("a.csv", "text\n007\n1e3\n", {}, ["007", "1e3"]),
        (
            "a.csv",
            'id,text\n1,""\n2,\n,\nid,text\n3,5" disk\n',
            {"column": "text"},
            ["", None, '5" disk'],
        ),
        ("a.csv", 'id,text\n1,"a\r\nb"\n', {}, ["a\r\nb"]),
        ("a.csv", 'id,"the\ntext"\r1,a\r', {}, ["a"]),
        (
            "a.CSV",
            "id;text\n1;é, a\n".encode("cp1252"),
            {"sep": ";", "encoding": "cp1252"},
            ["é, a"],
        ),
        ("a.csv", "id;text\n1;oui, merci\n2;zut\n", {}, ["oui, merci", "zut"]),
        ("a.csv", "id\ttext\n1\toui, merci\n", {"column": "text"}, ["oui, merci"]),
        ("a.tsv", '"id","text"\n1,a\tb\n', {}, ["a\tb"]),
        ("a.tsv", "id\ttext, cleaned\n1\ta, b\n", {}, ["a, b"]),
        ("a.csv", 'ID, Text \n1,"oui, merci"\n', {"column": "text"}, ["oui, merci"]),
        ("a.csv", "id,re\u0301cit\n1,a\n", {"column": "r\xe9cit"}, ["a"]),
        ("a.csv", "Text,text\na,b\n", {"column": "text"}, ["b"]),
        ("a.csv", "text\na; b\nc; d\n", {}, ["a; b", "c; d"]),
        ("a.json", '[\n {"text": "a"},\n {"text": "b"}\n]', {}, ["a", "b"]),
        ("a.csv", 'id, text\n1, "a, ""b"",  c"\n2,  d "e\n', {}, ['a, "b",  c', 'd "e']),
        ("a.csv", 'id,"a, text"\n1, a\n', {}, [" a"]),
        ("a.csv", 'tweet\n"a\n\nb,c\nd,e"\n', {}, ["a\n\nb,c\nd,e"]),
        ("a.csv", "tweet\na\n\nb; c\nd\ne\n", {}, ["a", "b; c", "d", "e"]),
        ("a.csv", ",tweet\n0,name\n1,b\n", {}, ["name", "b"]),
        ("a.json", '{"text": "é🙂", "items": [{"text": "b"}]}', {"column": "text"}, ["é🙂"]),
        ("a.json", '{"title": "a", "tags": ["b"]}', {}, ["a"]),
        ("a.json", '{"comment": "a", "data": [{"text": "b"}]}', {}, ["b"]),
        ("a.csv", "term\nrain\ntext\nwind\n", {}, ["rain", "text", "wind"]),
        ("a.json", '{"about": "a", "data": [{"t": "b"}]}', {"column": "about"}, ["a"]),
        ("a.json", '{"text": "a"}\n\n{"text": "b"}', {}, ["a", "b"]),
        (
            "a.json",
            '[{"é": "\\u00e9 \u00c3\u00a9"}\n,{"é": "\\u00c3"}]',
            {},
            ["é \u00c3\u00a9", "\u00c3"],
        ),
        ("a.json", " [ ] ", {}, []),
        ("a.fasta", ">a\nM\n", {"document": "line"}, [">a", "M"]),
        (
            "a.conllu",
            "1-2\tDu\t_\n1\tDe\t_\n2\tle\t_\n2.1\tbon\t_\n3\tvin\tSpaceAfter=No\n4\t.\t_\n",
            {},
            ["Du vin."],
        ),
        ("a.json", '["a", null]', {}, ["a", None]),
        ("a.json", '{\n "text": "a"\n}', {}, ["a"]),
        ("a.jsonl", '\ufeff{"t":"a"}\n' * 2, {}, ["a", "a"]),
        ("a.jsonl", '{"t":"2024-01-01"}\n{"other":[1]}\n', {}, ["2024-01-01", None]),
        ("a.jsonl", '{"t":"a","g":1}\n{"t":"b","g":"x"}\n', {"by": "g"}, ["a", "b"]),
    ],
)
def test_documents(write, name, data, options, expected):
    assert documents(write(name, data), **options) == expected


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.csv", "My corpus\n\nwords\na\n", {}, "title"),
        ("a.csv", "sep=;\r\nLog\r\nid;text\r\n1;a\r\n2;b\r\n3;b;c\r\n", {}, "Line 6 .* 3 fields"),
        ("a.csv", "tweet\nhello, world\nso, what\n", {}, "Line 2 .* 2 fields"),
        ("a.csv", "text\tlabel\n1\tgood\tpos\n2\tbad\tneg\n", {}, "Line 2 .* 3 fields"),
        ("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', {}, "lists of records"),
        ("a.json", '{"data": [{"text": "a"},\n{"text": "b"}', {}, "Line 2 .* not JSON"),
        ("a.json", '[\n"a"\n"b"]', {}, "Line 3 .* not JSON"),
        ("a.json", '["a"] x', {}, "Line 1 .* not JSON"),
        ("a.fasta", "MKV\n>a\nMKV\n", {}, "line 1 .* not FASTA"),
        ("a.conllu", "1\ta\n\n1 b\n", {}, "line 3 .* not CoNLL-U"),
        ("a.json", '{"text": "a", "data": [{"text": "b"}]}', {}, "records in 'data'"),
        ("a.tsv", 'id\ttext\n1\t"a\n2\tb\n3\tc"\n4\td\n', {}, "look like whole rows"),
        ("a.tsv", "1\tgood film\n0\tbad film\n", {}, "looks like data"),
        ("a.csv", "the film was good\nit was bad\n", {}, "looks like data"),
        ("a.tsv", "1\t这家酒店很好\n0\t不好\n", {}, "looks like data"),
        ("a.csv", "good,7\nbad,3\nfine,7\n", {}, "looks like data"),
        ("a.txt", "rain\tregen\n" * 30, {}, "have tabs"),
        ("a.csv", "id,words\n1,\"['a', 'b']\"\n", {}, "written out as strings"),
        ("a.txt", b"\x81", {"encoding": "windows-1252"}, "encoding='utf-8' or 'utf-16'"),
        ("a.txt", b"\x81", {}, "encoding='cp1252' or 'utf-16'"),
        ("a.xls", "", {}, r"\.xlsx"),
        ("a.csv", "id,text\n1,a\n2,b, c\n", {}, "Line 3 .* 3 fields"),
        ("a.csv", "id,text\r1,a\r2,b, c\r", {}, "Line 3 .* 3 fields"),
        ("a.csv", 'id,text\n1,"cut\n2,b\n', {}, "Line 2 .* not closed"),
        ("a.tsv", 'id\ttext\n1\t"Hi," she said\n', {}, "Line 2 .* closing quote"),
        ("a.csv", "text\né\n".encode("cp1252"), {}, "encoding="),
        ("a.csv", "text\na\n", {"sep": "||"}, "one ASCII character"),
        ("a.txt", "a\n".encode("utf-16"), {}, "encoding="),
        ("a.txt", "a\n".encode("utf-16-le"), {}, "encoding="),
        ("a.txt", "a\n", {"encoding": "klingon"}, "not a text encoding"),
        ("a.txt", "a\n", {"by": "lang"}, "no columns"),
        ("a.jsonl", '{"t":"a"}\n{"t":"b', {}, "Line 2 .* not JSON"),
        ("a.json", '[{"t":"a"},\n{"t', {}, "Line 2 .* not JSON"),
        ("a.jsonl", '{"t":"a"}\n{"t":7}\n', {}, r"a\.jsonl.* int"),
        ("a.jsonl", '{"t":"\\ud800"}\n', {}, "surrogate"),
        ("a.jsonl", '{"t":"\\udc00"}\n', {}, "surrogate"),
        ("a.jsonl", '{"t":"a"}\n', {"column": "text"}, "Its columns: 't'"),
        ("a.parquet", "text\na\n", {}, r"Cannot read .*a\.parquet"),
        ("a.txt.gz", gzip.compress(b"text\n" * 99, mtime=0)[:-12], {}, "complete"),
        ("a.txt.xz", "plain", {}, "Cannot read"),
        ("a.txt", gzip.compress(b"a", mtime=0), {}, r"end its name with \.gz"),
        ("a.txt", "id\ttext\n", {"sep": "\t"}, r"named \.csv or \.tsv"),
        ("a.json", '{"error":"Repository not found"}', {}, "server's error"),
        ("a.txt", "Invalid username or password.", {}, "server's error"),
        ("a.csv", "<!-- x -->\n<!DOCTYPE html>\n<html>", {}, "web page"),
        ("a.parquet", "<html>", {}, r"Download it again\.$"),
        ("a.xlsx", "PK", {}, r"Cannot read .*a\.xlsx"),
    ],
)
def test_wrong_files(letters, write, name, data, options, message):
    with pytest.raises(tw.TokwidgetError, match=message):
        tw.stats(letters, write(name, data), **options)


ORDINARY = {
    "title.csv": "Harbour log,,\n,,\nid,text,day\n1,Gulls circle,2\n2,Rain,3\n",
    "title-alone.csv": "Harbour log\n\nid,text\n1,Gulls circle\n2,Rain\n",
    "title-close.csv": "Harbour log\nWeek 3\nday;weather\n1;Gulls circle\n2;Rain\n",
    "title-with-comma.csv": "Harbour log, March\n\nid,text\n1,Gulls circle\n2,Rain\n",
    "title-one-column.csv": "Harbour log\n\ntext\nGulls circle\nRain\n",
    "comment.csv": "# Source: the log\ntext\nGulls circle\nRain\n",
    "excel.csv": "sep=;\nid;text\n1;Gulls circle\n2;Rain\n",
    "spaces.csv": 'id, text\n1, "Gulls circle"\n2, Rain\n',
    "remarks.csv": "text,remarks\nGulls circle,seen twice\nRain,as usual\n",
    "wrapped.json": '{"about": "my set", "data": [{"text": "Gulls circle"}, {"text": "Rain"}]}',
    "indented.json": '{\n "log": [\n{"text": "Gulls circle"},\n{"text": "Rain"}\n ],\n "n": 2\n}',
    "strings.json": '{"texts": ["Gulls circle", "Rain"], "about": "my set"}',
    "a.conllu": "# text = Gulls circle\n1\tGulls\t_\n2\tcircle\t_\n\n# text = Rain\n1\tRain\t_\n\n",
    "a.fasta": ">made_up_1\nGulls c\nircle\n\n>made_up_2\nRain\n",
}


@pytest.mark.parametrize("name", ORDINARY)
@pytest.mark.parametrize("change", ["crlf", "bom", "no last newline"])
def test_an_ordinary_file_reads_as_a_clean_one(write, name, change):
    path = write(name, SAVED[change](ORDINARY[name].encode()))
    assert documents(path) == ["Gulls circle", "Rain"]


def test_a_named_column_finds_the_header(write):
    path = write("a.csv", "Exported,today\nBy,me\nweather,wind\nRain,west\n")
    assert documents(path, column="Weather") == ["Rain"]


def test_a_workbook_reads_as_its_one_sheet(letters, tmp_path, table, assert_same):
    pytest.importorskip("openpyxl")
    table.loc[10] = [10, "en", "like\nrows, these, two"]
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as workbook:
        pd.DataFrame().to_excel(workbook, sheet_name="empty")
        table.to_excel(workbook, sheet_name="log", index=False, startrow=2, startcol=1)
        workbook.sheets["log"]["B1"] = "Harbour log"
    (tmp_path / "README.md").write_text("a")
    assert_same(tw.stats(letters, tmp_path, by="lang"), tw.stats(letters, table, by="lang"))
    assert documents(path, column="id") == list(map(str, range(11)))
    (tmp_path / "b.txt").write_text("a\n")
    with pytest.raises(tw.TokwidgetError, match="different kinds"):
        documents(tmp_path)
    with pd.ExcelWriter(path, mode="a") as workbook:
        table[:2].to_excel(workbook, sheet_name="old")
    with pytest.raises(tw.TokwidgetError, match="several sheets: 'log', 'old'"):
        documents(path)


def test_one_text_that_looks_like_rows_does_not_condemn_a_file(write, monkeypatch):
    monkeypatch.setattr(text_readers, "READ_BYTES", 1)
    texts = ["a\nb", "Hello\nThanks, Jo", "c\nd"]
    assert documents(write("a.csv", pd.DataFrame({"text": texts}).to_csv())) == texts


def test_a_workbook_needs_the_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(tw.TokwidgetError, match=r"tokwidget\[excel\]"):
        documents(write("a.xlsx", "PK"))


@pytest.mark.parametrize("layout", ["%s", '{"data": %s}'])
def test_a_json_array_takes_the_memory_that_json_does(write, monkeypatch, layout):
    def with_peak(work):
        tracemalloc.start()
        result, (_, peak) = work(), tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return result, peak

    monkeypatch.setattr(text_readers, "READ_BYTES", 1 << 16)
    rows = [{"text": "🙂"}] + [{"text": "a" * 150, "spans": [[], [], {}, {}]}] * 10_000
    path = write("a.json", layout % json.dumps(rows, ensure_ascii=False))
    read, peak = with_peak(lambda: sum(len(r.texts) for r in open_corpus(path, ReadOptions()).rows))
    _, usual = with_peak(lambda: json.loads(path.read_bytes()))
    assert read == len(rows) and peak < 1.25 * usual


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_beyond_the_limit_is_refused(write, monkeypatch, indent):
    monkeypatch.setattr(json_reader, "MAX_ARRAY_BYTES", 1 << 20)
    with pytest.raises(tw.TokwidgetError, match=r"more than 1 MiB.* JSON Lines"):
        documents(write("a.json", json.dumps(["a" * 1000] * 3000, indent=indent)))


def test_globs_and_lists(write, tmp_path):
    second, first = write("b.txt", "b\n"), write("a[1].txt", "a\n")
    assert documents(str(tmp_path / "**" / "*.txt")) == ["a", "b"]
    assert documents([second, first]) == ["b", "a"]
    with pytest.raises(tw.TokwidgetError, match="No file matches"):
        documents(tmp_path / "*.csv")
    with pytest.raises(tw.TokwidgetError, match="pass Paths"):
        documents([str(tmp_path / "*.txt"), str(second)])
    assert documents([tmp_path / "a*.txt", second]) == ["a", "b"]
    assert documents(["*", "?"]) == ["*", "?"]


def test_labels_of_a_csv_match_a_numeric_reference(letters, write):
    path = write("a.csv", "year,text\n2023,a\n2024,a b\n")
    assert tw.stats(letters, path, by="year", reference=2024).groups.premium.tolist() == [0.5, 1]


@pytest.mark.parametrize("seed", range(20))
def test_rows_survive_any_block_boundary(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text_readers, "READ_BYTES", rng.randint(1, 30))
    texts = ["".join(rng.choices('a,"\n é', k=rng.randint(1, 40))) for _ in range(30)]
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator=rng.choice(["\n", "\r\n"]))
        writer.writerows([("id", "text"), *enumerate(texts)])
    assert documents(tmp_path / "a.csv", column="text") == texts


def test_an_open_quote_is_refused_at_the_row_limit(write, monkeypatch):
    monkeypatch.setattr(csv_reader, "MAX_ROW_BYTES", 1 << 20)
    with pytest.raises(tw.TokwidgetError, match="not closed"):
        documents(write("a.csv", 'text\n"' + "line\n" * 900_000 + '"\n'))


def test_an_endless_line_is_refused_before_it_is_all_read(write, monkeypatch):
    monkeypatch.setattr(text_readers, "MAX_DOCUMENT_BYTES", 1 << 20)
    with pytest.raises(tw.TokwidgetError, match="line of more than 1 MiB"):
        documents(write("a.txt", "a" * (3 << 20)))


def test_a_saved_index_is_not_a_text_column(tmp_path):
    pd.DataFrame({"text": ["a"]}, index=["first"]).to_parquet(tmp_path / "a.parquet")
    assert documents(tmp_path / "a.parquet") == ["a"]
