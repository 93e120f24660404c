"""`recommender.open`: a published run's answers as DataFrames."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb
import pandas as pd
from pandas.api.types import is_list_like

from recommender.answers import items, lists, pairs, queries
from recommender.answers.open_run import Answer, OpenRun
from recommender.answers.titles import find_item
from recommender.display import card
from recommender.errors import RecommenderError, unknown_name
from recommender.sources.options import ReadOptions
from recommender.warehouse.connection import plain_errors
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, REPORT_FILE
from recommender.warehouse.schema import TABLES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

File = str | PathLike[str]
Id = str | float
_FACTS = ("status", "reason", "n_ratings", "n_users", "n_items", "predictor", "ranker")
_SHOWN = {
    "rmse_report": ["model", "test_rmse", "rmse_low", "rmse_high", "chosen", "beyond_noise"],
    "ranking_report": ["model", "ndcg", "recall", "chosen", "beyond_noise"],
}


def open_warehouse(warehouse: File = DEFAULT_WAREHOUSE, run: str | None = None) -> "PublishedRun":
    """The current run of a warehouse, or the kept run named `run`."""
    return PublishedRun(OpenRun(warehouse, run))


class PublishedRun:
    """One whole run. It blocks no writer and does not follow later runs: open the warehouse again for those.

    Items are named by id or by title. `reading` takes the options of `read_ratings`.
    """

    def __init__(self, run: OpenRun) -> None:
        self._run = run
        self.run_id: str = run.run_id
        self.folder: Path = run.folder

    def __repr__(self) -> str:
        return f"<PublishedRun {self.folder}>"

    def _repr_html_(self) -> str:
        try:
            runs = self.sql("from runs where run_id = ?", [self.run_id]).dropna(axis="columns")
            reports = {name: self.table(name)[columns] for name, columns in _SHOWN.items()}
        except (RecommenderError, duckdb.Error):  # closed, or removed since
            return card(f"Run {self.run_id}, no longer open", {"folder": self.folder})
        facts = {name: value for name in _FACTS for value in runs.get(name, ())}
        return card(f"Run {self.run_id}", facts | {"report": self.folder / REPORT_FILE}, reports.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._run.connection.close()

    @plain_errors()
    def sql(self, query: str, parameters: queries.Parameters = None) -> pd.DataFrame:
        """The rows of a query over the catalog's views and macros, or of the example query with that name."""
        answer = queries.ask(self._run, query, parameters)
        return pd.DataFrame() if answer is None else _frame(answer)

    def table(self, name: str) -> pd.DataFrame:
        """A whole table, such as "rmse_report"."""
        if name not in TABLES:
            raise unknown_name("table", name, TABLES)
        return self.sql(f"from {name}")

    @plain_errors()
    def figures(self) -> dict[str, "Figure"]:
        """Those of the report's charts that this run has: rmse, ndcg_by_run, rmse_by_run, activity and predictions."""
        from recommender.answers.figures import run_figures  # the charts' library is slow to load

        return run_figures(self._run)

    @plain_errors()
    def recommend(
        self,
        user: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        ratings: File | pd.DataFrame | Mapping[Id, float] | None = None,
        basket: Id | Iterable[Id] = (),
        where: str | None = None,
        exclude: File | Iterable[Id] | None = None,
        max_per: Mapping[str, int] | None = None,
        same_item: str | Iterable[str] | None = None,
        new_slots: int = 0,
        **reading: Any,
    ) -> pd.DataFrame:
        """The list of `user` (or of several), of whoever gave `ratings`, or for a `basket`, with reasons.

        `where` is a SQL condition on `items`. `exclude` is a list of items, or a file of items or user-item pairs.
        """
        request = lists.ListRequest(n, where, variety=lists.asked_variety(max_per, same_item, new_slots))
        if isinstance(exclude, str | PathLike):
            request = request._replace(exclusion_files=[Path(exclude)])
        elif exclude is not None:
            request = request._replace(excluded_items=_item_texts(self._run, exclude))
        if isinstance(ratings, Mapping):
            ratings = pd.DataFrame({"item_id": _item_texts(self._run, ratings), "rating": list(ratings.values())})
        source = None if ratings is None else _source(ratings)
        options, users = ReadOptions.of(**reading), _listed(user)
        frames = [
            _frame(lists.list_for(self._run, each, source, options, request, _listed(basket)))
            for each in users or [None]
        ]
        return pd.concat(frames, ignore_index=True)

    @plain_errors()
    def predict(self, user_or_pairs: Id | File | pd.DataFrame, item: Id | None = None, **reading: Any) -> pd.DataFrame:
        """user_id, item_id, predicted, low, high and cold: for a user and an item, or for each of some pairs."""
        from recommender.sources.pairs import read_pairs

        if is_list_like(item) or (item is not None and is_list_like(user_or_pairs)):
            raise RecommenderError("Give predict one user and one item. For more, give a DataFrame of pairs.")
        if item is not None and not isinstance(user_or_pairs, pd.DataFrame | PathLike):
            return _frame(pairs.predict_pair(self._run, user_or_pairs, item))
        if item is not None or not isinstance(user_or_pairs, pd.DataFrame | str | PathLike):
            raise RecommenderError("Give predict a user and an item, or else a DataFrame or a file of pairs.")
        return _frame(pairs.predict_pairs(self._run, read_pairs(_source(user_or_pairs), ReadOptions.of(**reading))))

    @plain_errors()
    def similar(self, item: Id, n: int = 10, *, where: str | None = None) -> pd.DataFrame:
        """The items most like `item`, of those that meet the SQL condition `where`."""
        return _frame(items.neighbors(self._run, find_item(self._run.cursor(), item), n, where))

    @plain_errors()
    def audience(self, item: Id, n: int = 10) -> pd.DataFrame:
        """The users most likely to take `item` next."""
        return _frame(items.audience_of(self._run, find_item(self._run.cursor(), item), n))

    @plain_errors()
    def explain(self, user: Id, item: Id, n: int = 5) -> pd.DataFrame:
        """Four terms whose values sum to the prediction before clipping, then the `n` rated items that weigh most."""
        item_id = find_item(self._run.cursor(), item, may_be_new=True)
        return _frame(pairs.explanation(self._run, user, item_id, n))


def _listed(ids: Any) -> list[Any]:
    return pd.Series(list(ids)).tolist() if is_list_like(ids) else [ids]


def _source(source: File | pd.DataFrame) -> Path | pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) else Path(source)


def _item_texts(run: OpenRun, given: Iterable[Id]) -> list[str]:
    """Numbers become the ids that they stand for. Text may be an id or a title, which is settled later."""
    typed = list(given)
    numbers = [item for item in typed if not isinstance(item, str)]
    query = "select number, find_item(number) from (select unnest($1) as number)"
    ids = dict(run.cursor().execute(query, [numbers]).fetchall() if numbers else [])
    return [item if isinstance(item, str) else ids[item] for item in typed]


def _frame(answer: Answer) -> pd.DataFrame:
    with answer.cursor:
        frame: pd.DataFrame = answer.rows.df()
    return frame
