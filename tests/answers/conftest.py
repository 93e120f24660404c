import io

import duckdb
import pandas as pd
import pytest
from recommender.flows.cli.main import main

from recommender import generation
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import run_stages
from recommender.pipeline.steps import Steps
from recommender.warehouse.layout import Warehouse

TITLES = {
    "1": "Matrix, The (1999)",
    "2": "Dune (1984)",
    "3": "Dune (2021)",
    "4": "Amélie (Fabuleux destin d'Amélie Poulain, Le) (2001)",
    "5": "300",
    "6": "=1+1 \x1b[31m O'Brien; drop table items --",
}


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """150 users and 60 items. Item 60 is not listed, "0061" and "new" are not rated, and every third is sold out."""
    folder = tmp_path_factory.mktemp("files")
    made = generation.planted(150, 60, 3_600, seed=2)
    ratings = made.rows.to_pandas().astype({"user_id": str, "item_id": str})
    ratings["user_id"] = ratings.user_id.replace({"7": "007"})
    ratings.to_csv(folder / "ratings.csv", index=False)
    ids = [*map(str, range(1, 60)), "0061", "new"]
    items = pd.DataFrame({"item_id": ids, "title": [TITLES.get(one, f"Film number {one}") for one in ids]})
    items["stock"] = [position % 3 for position in range(len(ids))]
    # Names that the macros use for their own columns and parameters.
    items = items.assign(n=1, item="x", user="y", score=2, rank=3)
    items.to_csv(folder / "items.csv", index=False)
    (folder / "never.csv").write_text("item_id\n2\n")
    bought = [(user, str(item)) for user in ("1", "visitor") for item in range(1, 30, 2)]
    pd.DataFrame(bought, columns=["user_id", "item_id"]).to_csv(folder / "bought.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def publish(files):
    """Runs the real pipeline, without Prefect and without the slow report."""

    def run(root, **flags):
        given = {"sources": [str(files / "ratings.csv")], "items": str(files / "items.csv")} | flags
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("recommender.pipeline.finishing.report", lambda *_: "")
            with start_run(Warehouse(root), load_settings(None, given), True) as started:
                run_stages(started, Steps())
        return root

    return run


@pytest.fixture(scope="session")
def factored(publish, files, tmp_path_factory):
    """`als` predicts and ranks, under every kind of filter, in a folder whose name would confuse a glob or a query."""
    root = tmp_path_factory.mktemp("factored") / "it's [a] year=2027"
    exclude = [str(files / "never.csv"), str(files / "bought.csv")]
    publish(root, models=["baseline"], top=5)
    return publish(root, models=["als"], top=5, where="stock > 0", exclude=exclude)


@pytest.fixture(scope="session")
def neighbored(publish, tmp_path_factory):
    """`item_knn` predicts and ranks, and SQL cannot compute it."""
    return publish(tmp_path_factory.mktemp("neighbored"), models=["item_knn"], top=5)


@pytest.fixture
def client():
    """A query as a plain DuckDB client would run it."""

    def query(root, text, *parameters):
        with duckdb.connect(root / "catalog.duckdb", read_only=True) as connection:
            return connection.execute(text, parameters).df()

    return query


@pytest.fixture
def shell(capsys):
    """Runs a command. Gives its status, what it printed and, with --csv, the rows."""

    class Result:
        def __init__(self, root, *arguments):
            capsys.readouterr()
            self.status = main([*map(str, arguments), "--warehouse", str(root)])
            self.out, self.err = capsys.readouterr()
            if "--csv" in arguments and not self.status:
                ids = dict.fromkeys(["user_id", "item_id", "neighbor_id", "because_id"], str)
                self.rows = pd.read_csv(io.StringIO(self.out), dtype=ids)

    return Result
