import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from recommender.sources import limits

CSV = b"user,item,rating\nAnn,Up,4\nBo,7,5\n"
EXPECTED = "Ann/Up=4 Bo/7=5"
RECORDS = [{"user": "Ann", "item": "Up", "rating": 4}, {"user": "Bo", "item": 7.0, "rating": 5}]
DATA_SET = {
    "set/README": "Read me",
    "set/movies.csv": "movieId,title,genres\nUp,Up (2009),Family\n",
    "set/links.csv": "movieId,imdbId,tmdbId\n1,0114709,862\n",
    "set/tags.csv": "userId,movieId,tag,timestamp\n1,1,fun,1445714994\n",
    "set/users.dat": "1::F::1::10::48067\n",
    "set/ratings.csv": CSV,
    "__MACOSX/set/._ratings.csv": b"\0\5",
}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo("ratings.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def workbook(change=lambda book: None, **sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, tarred, lambda content: pa.compress(content, "zstd", asbytes=True)],
)
def test_packings(read, pack):
    assert read(pack(CSV)) == EXPECTED


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"count": 2, "ratings": RECORDS},
        {"Ann": {"Up": 4}, "Bo": {"7": 5}},
        {"user": {"0": "Ann", "1": "Bo"}, "item": {"0": "Up", "1": 7}, "rating": {"0": 4, "1": 5}},
        {"user": ["Ann", "Bo"], "item": ["Up", 7], "rating": [4, 5]},
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_json_documents(read, document, indent):
    assert read(json.dumps(document, indent=indent)) == EXPECTED


def test_zstd_after_a_skippable_frame_and_feather_with_string_views(read):
    assert read(b"\x50\x2a\x4d\x18\x04\0\0\0size" + pa.compress(CSV, "zstd", asbytes=True)) == EXPECTED
    views = {"user": pa.array(["Ann", "Bo"], pa.string_view()), "item": pa.array(["Up", "7"], pa.string_view())}
    table, file = pa.table(views | {"rating": [4, 5]}), io.BytesIO()
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
    assert read(file.getvalue()) == EXPECTED


def test_json_lines(read, refusal):
    lines = [json.dumps({"user": {"id": row["user"]}, "item": row["item"], "stars": row["rating"]}) for row in RECORDS]
    assert read("// exported\n" + "\n\n".join(lines)) == EXPECTED
    assert "line 3: not a JSON object" in refusal("\n".join([*lines, '{"user": "Cy", "it']))
    assert "line 3: none of the fields" in refusal("\n".join([*lines, '{"u": "Cy", "i": "Up", "r": 3}']))


def test_a_zip_of_a_whole_data_set(collect, read, save, read_items):
    path = save(zipped(DATA_SET), "set.zip")
    assert read(path) == read(path / "ratings.csv") == EXPECTED
    assert any("links.csv" in line and "left out" in line for line in collect(path).forms())
    assert (
        read_items(path)["title"].to_pylist()
        == read_items(path / "set/movies.csv")["title"].to_pylist()
        == ["Up (2009)"]
    )


def test_a_zip_of_dumps_is_read_whole_and_nothing_escapes(read, tmp_path):
    assert read(zipped({"../a.csv": "Ann,Up,4\n", "/b.csv.gz": gzip.compress(b"Bo,7,5\n")})) == EXPECTED
    assert not (tmp_path.parent / "a.csv").exists()


def test_the_sheet_that_holds_ratings_is_found(read, refusal):
    rows = [["user", "item", "rating"], ["Ann", "Up", 4], ["Bo", 7, 5]]
    assert read(zipped({"a.xlsx": workbook(Cover=[["Our club"], ["Spring"]], Spring=rows)})) == EXPECTED
    two = workbook(Spring=rows[:2], Autumn=rows)
    assert "'Spring', 'Autumn'. Choose one with --sheet" in refusal(two)
    assert read(two, sheet="autumn") == EXPECTED


def test_a_merged_name_belongs_to_each_of_its_rows(read):
    rows = [["user", "item", "rating"], ["Ann", "Up", 4], [None, "Heat", 2]]
    assert read(workbook(lambda book: book["S"].merge_cells("A2:A3"), S=rows)) == "Ann/Up=4 Ann/Heat=2"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(CSV * 9)[:-12], "damaged or incomplete"),
        (zipped({"a.csv": CSV})[:-30], "damaged or incomplete"),
        (b"PAR1 and no more", "damaged or incomplete"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be opened as a workbook"),
        (b"\n<!DOCTYPE html><p>Sign in", "web page"),
        (b"SQLite format 3\0", "database"),
        (b'[{"user": 1,', "not valid"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=range(8),
)
def test_what_is_no_table_is_named(refusal, content, cause):
    assert "file.csv" in (message := refusal(content))
    assert cause in message


def test_limits(refusal, monkeypatch):
    assert "line longer than the limit" in refusal(gzip.compress(b"x" * (2 * limits.LONGEST_LINE), 1))
    assert "200,001 columns" in refusal("a," * limits.MOST_COLUMNS + "a\n")
    far_corner = workbook(lambda book: book["S"].cell(1_000_000, 16_000, 1), S=[["user"]])
    assert "1,000,000 rows by 16,000 columns" in refusal(far_corner)
    monkeypatch.setattr(limits, "ANY_EXPANSION_BELOW", 1000)
    assert "unpacks to more than" in refusal(gzip.compress(b"1,1,1\n" * 500_000))
    assert "unpacks to more than" in refusal(zipped({"a.csv": b"1,1,1\n" * 500_000}))


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_json_of_nested_objects_keeps_its_columns(read, save, orient, read_items):
    ratings = pd.DataFrame({"user": ["Ann", "Bo"], "item": [7, 8], "rating": [4, 5]})
    assert read(ratings.to_json(orient=orient)) == "Ann/7=4 Bo/8=5"
    items = [{"item_id": "7", "title": "Up"}, {"item_id": "8", "title": "Heat"}]
    frame = pd.DataFrame(items) if orient == "columns" else pd.DataFrame(items).set_index("item_id")
    assert read_items(save(frame.to_json(orient=orient))).to_pylist() == items
