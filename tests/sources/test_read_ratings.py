import csv
import gzip
import io
import random

import pandas as pd
import pytest
import xlwt

from recommender.errors import RecommenderError
from recommender.sources.ratings import read_ratings

USERS = ["Zoë", "007", "7", "O'Hara <b>", "NA", "#1", "Max", "Smith, Jo", "9007199254740993", "user 2"]
ITEMS = ["Amélie", "1.10", "1.1", "Heat, The (1995)", 'The "Best"', "+SUM(A1)", "12 Angry Men", "a;b|c", "Up"]
NAMES = (
    ["user_id", "User", "CUSTOMER", "reviewerID"],
    ["movieId", "Item", "Title", "ASIN"],
    ["rating", "Score", "stars"],
)


def as_dict(ratings):
    return {(row["user_id"], row["item_id"]): row["rating"] for row in ratings.to_table().to_pylist()}


def random_table(chance, truth, spell):
    users, items = (sorted({pair[side] for pair in truth}) for side in (0, 1))
    layout = chance.choice(["long", "long", "users", "items"])
    header = [chance.choice(names) for names in NAMES]
    if layout == "long":
        order = chance.sample(range(3), 3)
        rows = [header, *([user, item, spell(value)] for (user, item), value in truth.items())]
        return [[row[position] for position in order] for row in rows]
    blank = chance.choice(["", "NA", "?", "-", "not seen"])
    rows = [[header[layout == "items"], *items]]
    rows += [
        [user, *(spell(truth[user, item]) if (user, item) in truth else blank for item in items)] for user in users
    ]
    return rows if layout == "users" else [list(column) for column in zip(*rows, strict=True)]


def write_text(chance, path, rows):
    text = io.StringIO()
    style = {"delimiter": chance.choice(",;\t|"), "lineterminator": chance.choice(["\n", "\r\n", "\r"])}
    csv.writer(text, quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), **style).writerows(rows)
    content = text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path.write_bytes(chance.choice([bytes, gzip.compress])(content))


def write_xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for line, row in enumerate(rows):
        for position, cell in enumerate(row):
            sheet.write(line, position, cell)
    book.save(path)


@pytest.mark.parametrize("seed", range(120))
def test_random_ratings_in_random_forms_come_back_the_same(tmp_path, seed):
    chance = random.Random(seed)
    users, items = chance.sample(USERS, chance.randint(3, 10)), chance.sample(ITEMS, chance.randint(3, 9))
    pairs = [(user, item) for user in users for item in items]
    truth = {pair: chance.randint(2, 10) / 2 for pair in chance.sample(pairs, len(pairs) * 3 // 4)}
    form = chance.choice(["csv"] * 6 + ["xlsx", "ods", "xls", "parquet", "frame"])
    spell = chance.choice([float, "{:g}".format, lambda value: f"{value}".replace(".", ","), "{:g} - so so".format])
    rows = random_table(chance, truth, spell)
    source = tmp_path / f"ratings.{form}"
    if form in ("parquet", "frame"):
        frame = pd.DataFrame(rows[1:], columns=rows[0])
        frame.astype(str).to_parquet(source)
        source = frame if form == "frame" else source
    else:
        rows.insert(chance.randint(2, len(rows)), chance.choice([[], [""] * len(rows[0])]))
        rows = chance.choice([[], [["Film club"], []], [["Exported", "2024-01-01"]]]) + rows
        if form == "csv":
            write_text(chance, source, rows)
        elif form == "xls":
            write_xls(source, rows)
        else:
            pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(source, header=False, index=False)
    assert as_dict(read_ratings(source)) == truth


def test_a_pivoted_frame():
    frame = pd.DataFrame({"userId": [1, 1, 2], "movieId": [10, 20, 10], "rating": [4, 2, 5]})
    pivot = frame.pivot(index="userId", columns="movieId", values="rating")
    assert (
        as_dict(read_ratings(pivot)) == as_dict(read_ratings(frame)) == {("1", "10"): 4, ("1", "20"): 2, ("2", "10"): 5}
    )


def test_a_frame_keeps_its_own_row_numbers():
    assert read_ratings(pd.DataFrame({"Up": [4, 2], "Heat": [1, None]}, index=[7, 9])).users.text.to_pylist() == [
        "7",
        "9",
    ]


def test_files_are_judged_together(save, tmp_path):
    save("", "1.csv")
    save("user,item,rating\n", "2.csv")
    with pytest.raises(RecommenderError, match="no ratings or events in any of the 2 files"):
        read_ratings(tmp_path)
    save("a,x,0\nb,x,0\nc,x,2\nd,x,3\n", "3.csv")
    with pytest.raises(RecommenderError, match="--missing 0"):
        read_ratings(tmp_path)
    save("\n".join(f'{{"user": "{user}", "item": "x", "rating": 3}}' for user in "aefg"), "4.jsonl")
    assert as_dict(read_ratings(tmp_path))["a", "x"] == 3


def test_respondents_of_two_sheets_are_different_people(save):
    assert read_ratings([save("Up,Heat,Jaws\n4,2,1\n", name) for name in ("a.csv", "b.csv")]).n_users == 2


def test_a_misspelt_option_gets_a_suggestion(save):
    with pytest.raises(RecommenderError, match="Did you mean 'missing'"):
        read_ratings(save("a,b,1\n"), mising=0)


@pytest.mark.parametrize(
    ("name", "shape", "scale"),
    [
        ("ml-100k/u.data", (943, 1682, 100_000), (1, 5)),
        ("ml-1m/ratings.dat.gz", (6040, 3706, 1_000_209), (1, 5)),
        ("ml-latest-small", (610, 9724, 100_836), (0.5, 5)),
        ("movietweetings", (16_554, 10_506, 100_000), (0, 10)),
        ("filmtrust", (1508, 2071, 35_494), (0.5, 4)),
    ],
)
def test_public_ratings_load_whole(shared, name, shape, scale):
    ratings = read_ratings(shared / "data" / name)
    assert (ratings.shape[:3], ratings.scale) == (shape, scale)


def test_public_zeros_are_questioned(shared):
    path = shared / "data/book-crossing/ratings_semicolon_excel.csv"
    with pytest.raises(RecommenderError, match="57,519 of the 99,998"):
        read_ratings(path)
    assert read_ratings(path, missing=0).scale == (1, 10)


@pytest.mark.parametrize(
    ("name", "encoding", "n_headers"),
    [
        ("ml-100k/u.item", "latin-1", 0),
        ("ml-1m/movies.dat", "latin-1", 0),
        ("ml-latest-small/movies.csv", "utf-8", 1),
        ("movietweetings/movies.dat", "utf-8", 0),
    ],
)
def test_public_items_keep_their_accents(shared, name, encoding, n_headers, read_items):
    text = (shared / "data" / name).read_text(encoding)
    titles = read_items(shared / "data" / name)["title"].to_pylist()
    assert len(titles) == text.count("\n") - n_headers
    assert "".join(titles).count("é") >= text.count("é") / 2 > 0


def test_public_users(shared, read_users):
    assert read_users(shared / "data/ml-100k/u.user").shape == (943, 5)
