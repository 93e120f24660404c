import pandas as pd
import pyarrow as pa
import pytest

from recommender.errors import RecommenderError
from recommender.sources.attribute_types import typed


def test_a_file_with_no_header(save, read_items):
    content = '1::Léon (1994)::Crime|Drama::0::01234\n2::"Quoted" Title::Drama::1::90210\n3::"Open::::1::\n'
    assert read_items(save(content.encode("latin-1"))).to_pydict() == {
        "item_id": ["1", "2", "3"],
        "title": ["Léon (1994)", '"Quoted" Title', '"Open'],
        "column_3": [["Crime", "Drama"], ["Drama"], None],
        "column_4": [0, 1, 1],
        "column_5": ["01234", "90210", None],
    }


def test_a_first_row_that_sounds_like_a_header(save, read_items, read_users):
    assert read_users(save("1|24|M|student\n2|53|F|other\n"))["user_id"].to_pylist() == ["1", "2"]
    assert read_items(save("1,Time,Drama\n2,Up,Family\n"))["title"].to_pylist() == ["Time", "Up"]


@pytest.mark.parametrize(
    "content",
    [
        "id,name\n7,Up\n",
        "Title;Movie ID\nUp;7\n",
        ",sku,product_name\n0,7,Up\n",
        "Stock\n\nisbn,Book-Title\n7,Up\n",
        "7 Up\n",
    ],
)
def test_the_id_and_the_title_are_found(save, content, read_items):
    assert read_items(save(content)).to_pylist() == [{"item_id": "7", "title": "Up"}]


def test_the_id_column_is_the_one_that_the_ratings_use(save, read_items):
    path = save("id,title,Item_ID\n1,Up,x\n2,Heat,y\n2,Heat,z\n")
    assert read_items(path, rated=pa.array(["Heat"])).to_pydict() == {
        "item_id": ["Up", "Heat"],
        "title": ["Up", "Heat"],
        "id": ["1", "2"],
        "Item_ID_2": ["x", "z"],
    }
    with pytest.raises(RecommenderError, match="lists none of the rated items"):
        read_items(path, rated=pa.array(["tt01"]))


def test_a_frame(read_items):
    frame = pd.DataFrame({"item": [1.0, 2.0], "tags": [["a"], []], "in_stock": [True, False]})
    assert read_items(frame).to_pydict() == {
        "item_id": ["1", "2"],
        "title": ["1", "2"],
        "tags": [["a"], []],
        "in_stock": [1, 0],
    }


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("price", ["$1,200.50", "3", "NA"], [1200.5, 3, None]),
        ("price", ["1.200,50 €", "3,5"], [1200.5, 3.5]),
        ("stock", ["Yes", "no", ""], [1, 0, None]),
        ("zip", ["90210"], ["90210"]),
        ("genres", ["Drama, Crime", "Drama"], [["Drama", "Crime"], ["Drama"]]),
        ("x", ["['a', \"b's\"]", "[]"], [["a", "b's"], None]),
        ("x", ['[{"id": 1, "name": "Drama"}]'], [["Drama"]]),
        ("author", ["Smith, John", "Smith, Jo"], ["Smith, John", "Smith, Jo"]),
    ],
)
def test_types(name, cells, expected):
    assert typed(pa.array(cells), name).to_pylist() == expected


def test_a_broken_character_costs_no_item(save, read_items):
    content = "item,title\n1,Café Ñandú\n2,Zo".encode() + b"\xc3\n"
    assert read_items(save(content))["title"].to_pylist() == ["Café Ñandú", "Zo\ufffd"]


@pytest.mark.parametrize("header", ["item_id,subtitle,name", "item_id,subtitle,book_title"])
def test_a_subtitle_is_not_the_title(save, read_items, header):
    assert read_items(save(f"{header}\n1,A Novel,Emma\n2,A Life,Dickens\n"))["title"].to_pylist() == ["Emma", "Dickens"]
