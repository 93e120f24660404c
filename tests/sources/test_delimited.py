import random

import pytest

from recommender.sources import formats

FEW, MANY, UNCLOSED = "too few fields", "more fields than the table has columns", "a quote that is never closed"
# Each line, with its user and item or else why it is rejected.
ODD_LINES = {
    **dict.fromkeys(("", "   ", ",,,", "# a comment")),
    **{"u,i": FEW, "u,i,3,x,y": MANY, "u,i,3,x,y,z,": MANY, "u,,3,": "no item", '"",i,3,': "no user"},
    **{"u,i,bad,": "the rating is not a number", 'u,"never closed,3,': UNCLOSED},
    **dict.fromkeys(("u,i,3", "u,i,3,x,", "u\0,i,3,", 'u,"i" ,"3",""', 'u,i,3,"two\nlines"'), ("u", "i")),
    'u,i,3,"three\n\nlines, ""quoted"""': ("u", "i"),
    "#u,i,3,": ("#u", "i"),
    '"u,1","i ""q""",3,': ("u,1", 'i "q"'),
    'u, "i,j",3,': ("u", "i,j"),
    'u,12" single,3,': ("u", '12" single'),
    'u,"Weird Al" hits,3,': ("u", '"Weird Al" hits'),
    'u,"a \\"b\\"",3,': ("u", 'a "b"'),
    "ü,é,3,": ("ü", "é"),
}


@pytest.mark.parametrize("separator", [",", ";", "::"])
@pytest.mark.parametrize("block", [2**24, 1000, 1013])
def test_odd_lines_are_read_alike_wherever_the_blocks_end(collect, monkeypatch, block, separator):
    odd = [pair for pair in ODD_LINES.items() if separator != "::" or pair[1] != UNCLOSED]
    lines = [(f"u{n},i{n},{n % 5 + 1},text", (f"u{n}", f"i{n}")) for n in range(600)]
    chance = random.Random(block)
    for pair in odd * 3:
        lines.insert(chance.randrange(20, len(lines)), pair)
    monkeypatch.setattr("recommender.sources.part.MOST_REJECTED", 1)
    monkeypatch.setattr(formats, "BLOCK", block)
    content = "\r\n".join(["Title", "user,item,rating,note", *(text for text, _ in lines)]).replace(",", separator)
    found = collect(content)
    pairs = [tuple(name.replace(",", separator) for name in pair) for _, pair in lines if isinstance(pair, tuple)]
    assert [(row["user_id"], row["item_id"]) for row in found.rows.to_pylist()] == pairs
    rejected, physical = found.rejected().to_pylist(), content.replace("\r\n", "\n").split("\n")
    assert [row["reason"] for row in rejected] == [reason for _, reason in lines if isinstance(reason, str)]
    assert all(physical[row["line"] - 1] == row["text"] for row in rejected)


def test_a_long_line_after_the_header_does_not_empty_the_file(refusal):
    assert "line longer than the limit" in refusal(b"user,item,rating\n" + b"x" * 2**25 + b"\n1,2,3\n")


def test_one_bad_row_in_a_hundred_is_kept_aside_and_two_stop_the_run(collect, refusal):
    good = "".join(f"{n // 2},{n % 2},{n % 5 + 1}\n" for n in range(99))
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


@pytest.mark.parametrize(
    ("encoding", "user", "item"),
    [
        ("cp1251", "Иван", "Брат"),
        ("shift_jis", "田中", "千と千尋"),
        ("gbk", "张三", "霸王别姬"),
        ("euc_kr", "김철수", "기생충"),
        ("utf-16-be", "Ann", "Up"),
    ],
)
def test_other_scripts_are_recognised(read, encoding, user, item):
    assert read(f"user,item,rating\n{user},{item},5\n".encode(encoding)) == f"{user}/{item}=5"


def test_any_other_encoding_is_named_by_the_user(collect, read):
    content = "user,item,rating\nŁukasz,Rejs,5\n".encode("cp1250")
    assert "--encoding" in collect(content).forms()[0]
    assert read(content, encoding="cp1250") == "Łukasz/Rejs=5"


def test_a_broken_byte_costs_its_row_and_garbles_no_other(collect):
    found = collect(b"user,item,rating\n" + "Zoë,Amélie,4\n".encode() * 200 + b"L\xe9a,Up,3\n")
    assert found.rows["user_id"].unique().to_pylist() == ["Zoë"]
    assert found.rejected()["line"].to_pylist() == [202]


def test_a_broken_byte_among_the_first_accents_garbles_nothing(read):
    content = "user,item,rating,note\nZoë,Amélie,4,".encode() + b"caf\xe9\n" + "Léa,Léon,3,\n".encode()
    assert read(content) == "Zoë/Amélie=4 Léa/Léon=3"
