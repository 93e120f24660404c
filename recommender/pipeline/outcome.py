"""How an attempt ended."""

from dataclasses import dataclass, field
from pathlib import Path

_ROLES = (("Lists", "ranking_report", "ndcg", "NDCG"), ("Ratings", "rmse_report", "test_rmse", "RMSE"))


@dataclass(frozen=True)
class Outcome:
    run_id: str
    folder: Path
    held: str | None  # the gate's reason
    is_repeat: bool = False  # nothing had changed, so this is the latest finished run's outcome again
    verdict: list[str] = field(default_factory=list)
    report: str | None = None  # as Markdown
    failed_exports: list[str] = field(default_factory=list)  # a message for each, which may quote a row

    @property
    def message(self) -> str:
        if self.is_repeat:
            still_held = f" It is still held back. {self.held}" if self.held else ""
            return f"Nothing has changed since run {self.run_id}.{still_held}"
        return f"Run {self.run_id} is held back. {self.held}" if self.held else f"Published run {self.run_id}."

    @property
    def next_step(self) -> str:
        """For a run that is held back."""
        return f"Fix the sources, or accept it with `recommender promote {self.run_id}`."

    @property
    def winners(self) -> str:
        """Such as "Lists: ease (NDCG 0.231). Ratings: als (RMSE 0.853)."."""
        import pyarrow.parquet as pq

        from recommender.warehouse.tables import table_path

        return " ".join(
            f"{role}: {row['model']} ({'not tested' if row[column] is None else f'{measure} {row[column]:.3f}'})."
            for role, table, column, measure in _ROLES
            for row in pq.ParquetFile(table_path(self.folder, table)).read().to_pylist()
            if row["chosen"]
        )
