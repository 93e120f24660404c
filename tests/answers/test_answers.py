import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import recommender
from recommender import RecommenderError

FIGURES = ["predicted", "low", "high"]


@pytest.fixture(scope="module")
def run(factored):
    with recommender.open(factored) as opened:
        yield opened


def ratings_of(run, user):
    return run.sql("select item_id, rating from ratings where user_id = $1", [user])


def test_sql_the_shell_and_python_predict_alike_in_the_files_order(run, factored, client, shell, tmp_path):
    random = np.random.default_rng(1)
    pairs = pd.DataFrame({"user_id": random.integers(8, 160, 12_000), "item_id": random.integers(6, 61, 12_000)})
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    printed, frame = shell(factored, "predict", tmp_path / "pairs.csv", "--csv").rows, run.predict(pairs)
    assert printed.columns.tolist() == frame.columns.tolist() == ["user_id", "item_id", *FIGURES, "cold"]
    assert printed[["user_id", "item_id"]].to_numpy().tolist() == pairs.astype(str).to_numpy().tolist()
    assert printed[FIGURES].to_numpy() == pytest.approx(frame[FIGURES].to_numpy())
    aligned = shell(factored, "predict", tmp_path / "pairs.csv").out.splitlines()[2:]
    assert [float(line.split()[2]) for line in aligned] == pytest.approx(frame.predicted.tolist(), abs=1e-4)
    for row in frame[:5].itertuples():
        in_sql = client(factored, "from predict($1, $2)", row.user_id, row.item_id)
        assert in_sql.predicted.item() == pytest.approx(row.predicted, abs=1e-5)
        assert run.predict(int(row.user_id), row.item_id).predicted.item() == pytest.approx(row.predicted, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "item_id"),
    [
        ("the matrix", "1"),
        ("The Matrix (1999)", "1"),
        ("dune (2021)", "3"),
        ("Amelie", "4"),
        ("300", "5"),
        (61, "0061"),
    ],
)
def test_an_item_is_found_by_its_title_as_people_type_it(run, text, item_id):
    assert run.predict("1", text).item_id.item() == item_id


@pytest.mark.parametrize(
    ("command", "text", "listed"),
    [
        (["similar"], "Dune", ["Dune (1984)", "Dune (2021)"]),
        (["explain", "1"], "matrx", ["Matrix, The"]),
        (["predict", "1"], "The Matrix (2003)", ["Matrix, The (1999)"]),
    ],
)
def test_an_unclear_title_lists_the_near_matches(factored, shell, command, text, listed):
    result = shell(factored, *command, text)
    assert (result.status, result.out) == (1, "")
    assert all(title in result.err for title in listed)


def test_digits_in_a_file_of_ids_are_never_taken_for_a_title(run):
    def found(*items):
        return run.predict(pd.DataFrame({"user_id": "1", "item_id": items})).item_id.tolist()

    assert found("8", "300", "The Matrix") == ["8", "300", "1"]
    assert found("Amélie", "300", "The Matrix", "Unheard of") == ["4", "5", "1", "Unheard of"]
    with pytest.raises(RecommenderError, match="fits 2 items"):
        found("8", "Dune")


def test_ids_exported_as_floats_find_their_text(run, tmp_path):
    (tmp_path / "pairs.csv").write_text("user_id,item_id\n42.0,8.0\n42.5,The\u00a0Matrix\n", encoding="utf-8")
    found = run.predict(tmp_path / "pairs.csv")
    assert found[["user_id", "item_id", "cold"]].to_numpy().tolist() == [["42", "8", False], ["42.5", "1", True]]


def test_recommend_shows_the_published_list_and_a_liked_item_beside_each(run, factored, shell):
    rows = shell(factored, "recommend", "42", "-n", "5", "--csv").rows
    assert rows.item_id.tolist() == run.sql("from recommendations where user_id = '42'").item_id.tolist()
    assert rows.because_id.tolist() == run.recommend(42, 5).because_id.tolist()
    own = ratings_of(run, "42")
    assert set(rows.because_id.dropna()) <= set(own.item_id[own.rating >= run.table("ratings").rating.median()])
    assert rows.because_id.notna().sum() >= 3
    assert "because you liked" in shell(factored, "recommend", "42").out


def test_an_unknown_user_is_told_that_the_list_is_the_popular_one(factored, shell):
    result = shell(factored, "recommend", "7", "--csv")
    assert "popular list" in result.err
    assert "did you mean '007'" in result.err
    assert result.rows.cold.tolist() == [True] * 10


@pytest.mark.parametrize("user", ["1", "visitor"])
def test_one_off_filters_add_to_the_runs_and_the_list_stays_full(run, factored, shell, tmp_path, user):
    everything = run.recommend(user, 100).merge(run.table("items")[["item_id", "stock"]])
    first, second, *rest = everything[everything.stock == 2].item_id
    (tmp_path / "items.csv").write_text(f"item_id\n{first}\n")
    (tmp_path / "pairs.csv").write_text(f"user_id,item_id\n{user},{second}\nother,{rest[0]}\n")
    filters = ["--where", "stock <> 1", "--exclude", tmp_path / "items.csv", "--exclude", tmp_path / "pairs.csv"]
    assert shell(factored, "recommend", user, "-n", 4, *filters, "--csv").rows.item_id.tolist() == rest[:4]
    assert run.recommend(user, 4, where="stock <> 1", exclude=[int(first), second]).item_id.tolist() == rest[:4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a user,"),
        (["1", "-n", "0"], "not 0"),
        (["1", "--where", "stok > 1"], "The columns of items are"),
        (["1", "--where", "stock > 9"], "No item"),
        (["1", "--where", "true; drop view items"], "cannot be used"),
        (["--ratings", "absent.csv"], "absent.csv"),
    ],
)
def test_a_mistake_gets_one_message(factored, shell, arguments, message):
    result = shell(factored, "recommend", *arguments)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_folding_in_a_users_own_ratings_gives_nearly_their_list(run):
    users = [str(user) for user in range(20, 60)]
    folded = run.recommend(ratings=run.sql("from ratings where user_id in (select unnest($1))", [users]), n=5)
    published = run.table("recommendations").query("user_id in @users")
    assert len(folded) == len(published)
    assert len(folded.merge(published, on=["user_id", "item_id"])) >= 0.9 * len(published)
    assert folded.because.notna().mean() > 2 / 3


def test_a_one_person_export_by_title_on_its_own_scale(run, factored, shell, tmp_path):
    own = ratings_of(run, "42").merge(run.table("items")[["item_id", "title"]]).dropna()
    expected = run.recommend(ratings=dict(zip(own.item_id, own.rating, strict=True)))
    export = pd.DataFrame({"Title": [*own.title, "Dune", "Unheard of"], "Your Rating": [*(own.rating * 2), 2, 2]})
    export.to_csv(tmp_path / "mine.csv", index=False)
    refused = shell(factored, "recommend", "--ratings", tmp_path / "mine.csv")
    assert refused.status == 1
    assert "--scale" in refused.err
    result = shell(factored, "recommend", "--ratings", tmp_path / "mine.csv", "--scale", 2, 10, "--csv")
    assert result.rows.item_id.tolist() == expected.item_id.tolist()
    assert result.rows.predicted.tolist() == pytest.approx(expected.predicted.tolist())
    assert "'Unheard of'" in result.err
    assert "Dune (2021)" in result.err
    with pytest.raises(RecommenderError, match="None of these items"):
        run.recommend(ratings={"Unheard of": 5})


def test_the_model_answers_what_sql_cannot(neighbored):
    with recommender.open(neighbored) as run:
        longer = run.recommend("42", 8)
        assert len(longer) == 8
        assert longer.item_id[:5].tolist() == run.sql("from recommend(42)").item_id.tolist()
        assert longer.because.notna().any()
        assert run.recommend("nobody").predicted.notna().all()
        rated = ratings_of(run, "42").item_id[0]
        predicted = run.predict("42", rated).predicted.item()
        assert np.clip(run.explain("42", rated).value.sum(), 1, 5) == pytest.approx(predicted)
        assert run.recommend(ratings=ratings_of(run, "42"), n=8).item_id.tolist() == longer.item_id.tolist()


def test_explain_and_similar_print_titles_as_text(run, factored, shell):
    explained = shell(factored, "explain", "42", "6").out
    assert f"{run.predict('42', '6').predicted.item():.2f}" in explained
    assert "\x1b" not in explained
    assert r"=1+1 \x1b[31m O'Brien; drop table items --" in explained
    assert shell(factored, "similar", "6", "--csv").rows.neighbor_id.tolist() == run.similar(6).neighbor_id.tolist()


def test_everyday_questions_load_no_heavy_library(factored):
    script = """
import sys
from recommender.flows.cli.main import main
for words in (["recommend", "42", "-n", "5"], ["similar", "the matrix"], ["explain", "1", "3"], ["sql", "from runs"]):
    assert main([*words, "--warehouse", sys.argv[1]]) == 0
sys.exit(" ".join({"numba", "pandas", "scipy", "prefect"} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", script, factored], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_list_of_users_is_not_taken_for_one_unknown_user(run):
    lists = run.recommend(np.array([12, 9]), n=3)
    assert lists.item_id.tolist() == [*run.recommend("12", n=3).item_id, *run.recommend("9", n=3).item_id]
    assert not lists.cold.any()
    with pytest.raises(RecommenderError, match="DataFrame of pairs"):
        run.predict(["12", "9"], ["1", "2"])


@pytest.mark.parametrize("model", ["item_knn", "user_knn"])
def test_explain_shows_the_neighbours_whose_weights_add_up_to_a_knns_prediction(publish, tmp_path, shell, model):
    root = publish(tmp_path, models=[model], **{model: {"centering": "mean", "damping": 0, "neighbors": 3}})
    with recommender.open(root) as run:
        rows, ratings = run.explain("42", "3"), run.table("ratings")
    side = model.removesuffix("_knn")
    voters, means = rows[rows.term == f"similar {side}"], ratings.groupby(f"{side}_id").rating.mean()
    by_hand = voters.similarity * (voters.rating - voters.item_id.map(means)) / voters.similarity.sum()
    assert len(voters) == 3
    assert voters.weight.tolist() == pytest.approx(by_hand.tolist(), abs=1e-5)
    assert rows.weight.sum() == pytest.approx(rows.value.sum(), abs=1e-5)
    assert "plus their 3 weights" in shell(root, "explain", "42", "3").out
