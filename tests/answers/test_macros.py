import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from recommender.sql import FOLDER

from recommender.lists.recommender import Recommender
from recommender.lists.rules import Rules
from recommender.wording import strength

FIGURES = ["predicted", "low", "high"]


def model_of(root):
    return Recommender.load(root / "current" / "models")


def models_list(client, root, user, n):
    allowed = client(root, "select item_id from items where recommendable").item_id.tolist()
    pairs = pa.Table.from_pandas(client(root, "from excluded_pairs"))
    return model_of(root).recommend([user], n, Rules(pa.array(allowed), pairs)).to_pandas()


def test_predict_is_the_predictors_own_value_for_any_pair(client, factored):
    model, random = model_of(factored), np.random.default_rng(0)
    users = random.choice([*model.ratings.users.text.to_pylist(), *["nobody"] * 10], 1000).tolist()
    items = random.choice([*model.ratings.items.text.to_pylist(), *["nothing"] * 5], 1000).tolist()
    pairs = "select unnest($1) as user_id, unnest($2) as item_id, unnest(range(1000)) as place"
    found = client(factored, f"select p.* from ({pairs}), predict(user_id, item_id) as p order by place", users, items)
    expected = model.predict(users, items).to_pandas()
    assert found[FIGURES].to_numpy() == pytest.approx(expected[FIGURES].to_numpy(), abs=1e-5)
    assert found.cold.tolist() == expected.cold.tolist()
    assert 100 < found.cold.sum() < 400


def test_a_predictor_that_is_no_sum_is_looked_up_and_a_missing_pair_is_named(client, neighbored):
    unrated = client(neighbored, "from predictions limit 1").iloc[0]
    found = client(neighbored, "from predict($1, $2)", unrated.user_id, unrated.item_id).iloc[0]
    assert found.predicted == unrated.predicted
    assert pd.isna(found.note)
    missing = client(neighbored, "from predict('nobody', '1')").iloc[0]
    assert missing[FIGURES].isna().all()
    assert "not in predictions" in missing.note


@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        ("42, 3", ["42", "3"]),
        ("42.0, 3::double", ["42", "3"]),
        ("7, 61", ["007", "0061"]),
        ("'7', '61'", ["7", "61"]),
        ("999, 4.5", ["999", "4.5"]),
    ],
)
def test_a_number_finds_its_text(client, factored, typed, ids):
    assert client(factored, f"select user_id, item_id from predict({typed})").to_numpy().tolist() == [ids]


@pytest.mark.parametrize("user", ["1", "42", "visitor", "nobody"])
@pytest.mark.parametrize("n", [5, 6, 1000])
def test_lists_are_the_models_and_keep_the_runs_filters(client, factored, user, n):
    found = client(factored, "from recommend($1, n := $2)", user, n)
    expected = models_list(client, factored, user, n if user in ("visitor", "nobody") else 5)
    assert found.item_id.tolist() == expected.item_id.tolist()
    assert found["rank"].tolist() == list(range(1, len(found) + 1))
    assert found[["score", *FIGURES]].to_numpy() == pytest.approx(expected[["score", *FIGURES]].to_numpy(), abs=1e-4)
    barred = {"2", "60", *map(str, range(1, 60, 3)), *(map(str, range(1, 30, 2)) if user in ("1", "visitor") else ())}
    assert not barred & set(found.item_id)
    assert (
        found.note.astype(str).str.contains("unknown user").all() == found.cold.all() == (user in ("visitor", "nobody"))
    )


def test_a_list_that_sql_cannot_lengthen_says_so(client, neighbored):
    assert client(neighbored, "from recommend(42, n := 5)").note.isna().all()
    longer = client(neighbored, "from recommend(42, n := 6)")
    assert len(longer) == 5
    assert longer.note.str.contains("only the top 5").all()


def test_recommend_takes_a_column_of_users(client, factored):
    joined = "select r.user_id, r.rank, r.item_id from users, recommend(users.user_id, n := 2) as r order by 1, 2"
    published = "select user_id, rank, item_id from recommendations where rank <= 2 order by 1, 2"
    assert client(factored, joined).to_numpy().tolist() == client(factored, published).to_numpy().tolist()


@pytest.mark.parametrize(("user", "item"), [("42", "3"), ("nobody", "3"), ("42", "new"), ("1", "nothing")])
def test_the_terms_sum_to_the_prediction_before_clipping(client, factored, user, item):
    model = model_of(factored)
    rows = client(factored, "from explain_prediction($1, $2)", user, item)
    assert rows.term[:4].tolist() == ["average", "user", "item", "taste"]
    unclipped = model.unclipped(model.ratings.users.indices([user]), model.ratings.items.indices([item]))
    assert rows.value.sum() == pytest.approx(unclipped.item(), abs=1e-5)


def test_the_ratings_that_weigh_most_follow_their_formula(client, factored):
    model = model_of(factored)
    terms, ratings = model.predictor.terms(), model.ratings
    [user], [item] = ratings.users.indices(["42"]), ratings.items.indices(["3"])
    own = (ratings.user_index == user) & (ratings.item_index != item)
    rated = ratings.item_index[own]
    lengths = np.linalg.norm(terms.item_factors, axis=1)
    cosines = terms.item_factors[rated] @ terms.item_factors[item] / (lengths[rated] * lengths[item])
    surprises = ratings.values[own] - terms.mean - terms.user_bias[user] - terms.item_bias[rated]
    weights = pd.Series(cosines**3 * surprises, ratings.items.take(rated).to_pylist())[cosines > 0]
    expected = weights.sort_values(key=abs, ascending=False)[:3]
    found = client(factored, "from explain_prediction(42, 3, n := 3) where term = 'rated item'")
    assert found.item_id.tolist() == expected.index.tolist()
    assert found.weight.tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_similar_to_is_the_start_of_similar_items_with_titles_and_words(client, factored, neighbored):
    found = client(factored, "from similar_to(1, n := 4)")
    published = client(factored, "from similar_items where item_id = '1' order by rank limit 4")
    assert found.neighbor_id.tolist() == published.neighbor_id.tolist()
    assert found.strength.isna().all()
    correlated = client(neighbored, "from similar_to(3)")
    assert correlated.strength.tolist() == [strength(value) for value in correlated.similarity] != []
    values = np.linspace(-0.2, 1, 61).round(2).tolist()
    assert client(factored, "select strength(unnest($1)) as words", values).words.tolist() == list(
        map(strength, values)
    )


def test_the_catalog_is_stored_as_old_clients_need_it(factored):
    header = (factored / "catalog.duckdb").read_bytes()[:20]
    assert int.from_bytes(header[12:], "little") == 64  # the storage version of DuckDB 1.0
    stored = [*FOLDER.glob("macros/*.sql"), *FOLDER.glob("views/*.sql")]
    assert not [file.name for file in stored if re.search(r"\bwith\s+\w+\s+as\s*\(", file.read_text())]


def test_sql_predicts_the_next_rating_and_a_file_with_times_those_moments(client, publish, shell, tmp_path):
    random = np.random.default_rng(0)
    user, place = np.indices((100, 40)).reshape(2, -1)
    mood = (place - 20) / 22 * np.where(user % 2, 1, -1)  # odd users grow kinder
    rows = pd.DataFrame({"user": user, "item": random.random((100, 60)).argsort()[user, place]})
    rows = rows.assign(
        rating=(3 + mood + random.normal(0, 0.5, len(user))).round().clip(1, 5),
        timestamp=1_600_000_000 + 86_400 * place,
    )
    rows.to_csv(tmp_path / "moods.csv", index=False)
    root = publish(tmp_path / "warehouse", sources=[str(tmp_path / "moods.csv")], items=None, models=["bayes"])
    (tmp_path / "pairs.csv").write_text("user,item,date\n1,7,2020-09-20\n1,7,2020-10-15\n1,7,\n")
    early, late, untimed = shell(root, "predict", tmp_path / "pairs.csv", "--csv").rows[FIGURES].to_numpy()
    assert early[0] < 2.75 < 3.25 < min(late[0], untimed[0])
    assert client(root, "from predict('1', '7')")[FIGURES].to_numpy()[0] == pytest.approx(untimed, abs=1e-3)
    assert shell(root, "explain", "1", "7", "--csv").rows.value.sum() == pytest.approx(untimed[0], abs=1e-3)
