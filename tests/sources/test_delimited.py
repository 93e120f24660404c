import random

import pytest

from recommender.sources import delimited, formats

ODD_LINES = [
    *("", "   ", ",,,", "u,i", "u,i,3", "u,i,3,x,y", "u,i,3,x,", "u,,3,", "u,i,bad,", "#u,i,3,", '"",i,3,', "u\0,i,3,"),
    *('"u,1","i ""q""",3,', 'u, "i, j",3,', 'u,12" single,3,', 'u,"Weird Al" hits,3,', 'u,"never closed,3,'),
    *('u,i,3,"two\nlines"', 'u,i,3,"three\n\nlines, ""quoted"""', 'u,"a \\"b\\"",3,', 'u,"i" ,"3",""', "ü,é,3,"),
]


@pytest.mark.parametrize("separator", [",", "\t", "::"])
@pytest.mark.parametrize("seed", range(3))
def test_duckdb_and_python_read_every_line_alike(collect, monkeypatch, seed, separator):
    lines = [f"u{n},i{n},{n % 5 + 1},text" for n in range(600)]
    chance = random.Random(seed)
    for odd in ODD_LINES * 3:
        lines.insert(chance.randrange(20, len(lines)), odd)
    content = "\r\n".join(["Title", "user,item,rating,note", *lines]).replace(",", separator)
    monkeypatch.setattr("recommender.sources.long.MOST_REJECTED", 1)
    small = collect(content)
    monkeypatch.setattr(delimited, "SMALL", 100)
    monkeypatch.setattr(formats, "BLOCK", 1000 + 4 * seed)
    large = collect(content)
    assert large.rows.to_pylist() == small.rows.to_pylist()
    assert large.rejected().select(["line", "reason"]) == small.rejected().select(["line", "reason"])
    physical = content.replace("\r\n", "\n").split("\n")
    assert len(large.rejected()) >= 15
    assert all(
        physical[row["line"] - 1] == row["text"] for row in large.rejected().to_pylist() if '"' not in row["text"]
    )


def test_a_large_clean_file_is_split_by_duckdb(collect, monkeypatch):
    split_in_python = []
    original = delimited.chunk_of_records
    monkeypatch.setattr(
        delimited, "chunk_of_records", lambda *given: split_in_python.extend(given[0]) or original(*given)
    )
    content = "user,item,rating\n" + "".join(f'{n:07},"Film, {n % 50}",{n % 5 + 1}\n' for n in range(20_000))
    rows = collect(content).rows
    assert (len(rows), split_in_python) == (20_000, [])
    assert rows.slice(7, 1).to_pylist() == [{"user_id": "0000007", "item_id": "Film, 7", "rating": 3}]


def test_one_bad_row_in_a_hundred_is_kept_aside_and_two_stop_the_run(collect, refusal):
    good = "".join(f"{n},1,{n % 5 + 1}\n" for n in range(99))
    [rejected] = collect(good + "7,7,seven\n").rejected().to_pylist()
    assert (rejected["line"], rejected["reason"], rejected["text"]) == (100, "the rating is not a number", "7,7,seven")
    assert "2 of 101 rows" in refusal(good + "7,7,seven\n8,8,inf\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Zoë", "Ü", "São João", "Œuvre “x” – 5€", "Þórð", "Åsa Ñandú", "™", "£3 Çà ÉTÉ"])
def test_accents_survive(read, encoding, name):
    assert read(f"user,item,rating\n{name},Up,4\n".encode(encoding)) == f"{name}/Up=4"


def test_an_accent_far_into_the_file(read, monkeypatch):
    monkeypatch.setattr(formats, "BLOCK", 256)
    assert read(("a,b,1\n" * 200 + "Zoë,b,2\n").encode("latin-1")).endswith("Zoë/b=2")


def test_other_encodings_are_named_by_the_user(collect, read, refusal):
    assert "--encoding" in refusal("user,item,rating\n田中,千と千尋,5\n".encode("shift_jis"))
    content = "user,item,rating\nИван,Брат,5\n".encode("cp1251")
    assert "--encoding" in collect(content).forms()[0]
    assert read(content, encoding="cp1251") == "Иван/Брат=5"
