import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recommender
from recommender.dataset.events import Events
from recommender.lists.rules import Rules, Variety

N_BOOKS = 120


@pytest.fixture(scope="module")
def books():
    """Three editions of each title, by six authors. The last twelve books are new."""
    numbers = np.arange(N_BOOKS)
    return pd.DataFrame(
        {
            "item_id": [f"b{n}" for n in numbers],
            "title": [("{}", " {}!", "{}.")[n % 3].format(f"{('Book', 'BOOK')[n % 2]} {n // 3}") for n in numbers],
            "work": numbers // 3,
            "author": [None if n < 3 else f"author {n // 3 % 6}" for n in numbers],
        }
    ).set_index("item_id", drop=False)


@pytest.fixture(scope="module")
def model(books):
    random, old = np.random.default_rng(0), books.iloc[:-12]
    rows = [
        (f"u{n}", item)
        for n in range(60)
        for item in random.choice(old.item_id[old.author == f"author {n % 6}"].tolist(), 5, replace=False)
    ]
    table = pa.Table.from_pandas(
        pd.DataFrame([*rows, *(("all", item) for item in old.item_id)], columns=["user_id", "item_id"])
    )
    attributes = pa.Table.from_pandas(books[["item_id", "title", "author"]], preserve_index=False)
    return recommender.Follows().fit(Events.from_rows(table, item_attributes=attributes))._recommender


def lists(model, users, n, **variety):
    return model.recommend(users, n, Rules(variety=Variety(**variety))).to_pandas()


@given(st.integers(1, 4), st.integers(1, 20), st.booleans(), st.sampled_from(["u0", "u7", "all", "nobody"]))
def test_the_rules_are_a_plain_walk_down_the_whole_ranking(model, books, cap, n, one_edition, user):
    own = model.events.to_frame().query("user_id == @user").item_id
    expected = []
    for item in lists(model, [user], N_BOOKS).item_id:
        if one_edition and books.work[item] in {*books.work[own], *books.work[expected]}:
            continue
        if pd.isna(books.author[item]) or (books.author[expected] == books.author[item]).sum() < cap:
            expected.append(item)
    found = lists(model, [user], n, max_per={"Author": cap}, same_item=["title"] * one_edition)
    assert found.item_id.tolist() == expected[:n]


def test_new_items_end_a_full_list_and_suit_its_reader(model, books):
    users = [f"u{n}" for n in range(60)]
    plain, found = lists(model, users, 10), lists(model, users, 10, new_slots=2)
    assert found[found["rank"] <= 8].item_id.tolist() == plain[plain["rank"] <= 8].item_id.tolist()
    new = found[found["rank"] > 8]
    assert len(new) == 120
    assert set(new.item_id) <= set(books.item_id[-12:])
    assert set(books.author[new.query("user_id == 'u2'").item_id]) == {"author 2"}
    assert (found.groupby("user_id").score.diff().dropna() <= 0).all()


def test_a_mistyped_attribute_is_named(model):
    with pytest.raises(recommender.RecommenderError, match="Did you mean 'author'"):
        lists(model, ["u0"], 3, max_per={"autor": 1})


def test_an_item_with_every_genre_does_not_cut_lists_short():
    ids = [f"i{n:03}" for n in range(101)]
    attributes = pa.table(
        {"item_id": ids, "genres": [list("abcdefghij"), *([letter] for letter in "abcdefghij" for _ in range(10))]}
    )
    rows = pa.Table.from_pylist(
        [{"user_id": f"u{n}", "item_id": item} for k, item in enumerate(ids[1:]) for n in range(100 - k)]
    )
    model = recommender.Popular().fit(Events.from_rows(rows, item_attributes=attributes))._recommender
    assert len(lists(model, ["nobody"], 10, max_per={"genres": 1})) == 10
