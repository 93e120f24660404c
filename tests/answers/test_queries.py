import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

import recommender
from recommender import RecommenderError
from recommender.answers.queries import example_names


@pytest.fixture(scope="module")
def run(factored):
    with recommender.open(factored) as opened:
        yield opened


@pytest.mark.parametrize("name", example_names())
def test_each_example_runs_by_name_and_finds_something(neighbored, factored, shell, name):
    root = factored if name in ("changed_lists", "closest_pairs") else neighbored
    assert len(shell(root, "sql", name, "--csv").rows)


def test_worst_predicted_items_agrees_with_pandas(run):
    tested = run.table("test_predictions").query("model == 'als'")
    squares = ((tested.rating - tested.predicted) ** 2).groupby(tested.item_id)
    expected = np.sqrt(squares.mean())[squares.size() >= 5].nlargest(20)
    assert run.sql("worst_predicted_items").set_index("item_id").rmse.to_dict() == pytest.approx(expected.to_dict())


def test_changed_lists_compares_with_the_run_before(run, factored):
    first, second = run.sql("rmse_over_time").run_id
    assert second == run.run_id
    with recommender.open(factored, first) as earlier:
        old = earlier.table("recommendations").groupby("user_id").item_id.agg(set)
    new = run.table("recommendations").groupby("user_id").item_id.agg(set)
    expected = {user: (new[user] - old[user], old[user] - new[user]) for user in new.index if new[user] != old[user]}
    found = run.sql("changed_lists")
    assert {row.user_id: (set(row.added), set(row.dropped)) for row in found.itertuples()} == expected


def test_sql_keeps_text_exact_in_csv_and_harmless_in_a_terminal(factored, shell):
    query = """select title, 'a,"b"' || chr(13) as odd, null as empty, timestamptz '2027-01-02 03:00+01' as moment
               from items where item_id = '6'"""
    row = shell(factored, "sql", query, "--csv").rows.iloc[0]
    assert (row.title[:7], row.odd, row.moment) == ("'=1+1 \x1b", 'a,"b"\r', "2027-01-02 02:00:00+00")
    assert pd.isna(row["empty"])
    for text in (query, f"from ({query}), range(10001)"):
        shown = shell(factored, "sql", text).out
        assert "O'Brien" in shown
        assert not {"\x1b", "\r"} & set(shown)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("from ratngs", '"ratings"'),
        ("selec 1", "syntax error"),
        ("harshest_rater", "harshest_raters"),
        (" ", "empty"),
        ("select cast(user_id || 'x' as integer) from ratings", "Conversion"),
    ],
)
def test_a_bad_query_prints_one_message_and_no_rows(factored, shell, query, message):
    result = shell(factored, "sql", query)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_sql_can_describe_and_can_use_local_files(factored, shell, tmp_path):
    assert "rated_at" in shell(factored, "sql", "describe ratings").out
    assert shell(factored, "sql", f"copy (from scoring) to '{tmp_path}/out.csv'").status == 0
    assert (
        shell(factored, "sql", f"-- a comment\nselect ranker from '{tmp_path}/out.csv'", "--csv").out == "ranker\nals\n"
    )


def test_a_query_reaches_no_server_and_a_condition_reads_no_file(factored, tmp_path):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def parse_request(self):
            requests.append(self.raw_requestline)
            return False

    with HTTPServer(("127.0.0.1", 0), Recorder) as server, recommender.open(factored) as run:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        # So that even a broken guard would talk to this test's server alone.
        run.sql(f"set global custom_extension_repository = '{address}'")
        run.sql(f"set global autoinstall_extension_repository = '{address}'")
        for query in (
            f"install httpfs from '{address}'",
            f"from '{address}/a.csv'",
            "set enable_external_access = true",
        ):
            with pytest.raises(RecommenderError):
                run.sql(query)
        server.shutdown()
        (tmp_path / "stock.csv").write_text("item_id\nnew\n")
        with pytest.raises(RecommenderError, match="disabled"):
            run.recommend("1", where=f"item_id in (from '{tmp_path}/stock.csv')")
    assert not requests
