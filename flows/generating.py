"""The flow behind `recommender generate`."""

from functools import partial
from pathlib import Path

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from recommender.generation import Generated
from recommender.generation.files import Layout, write_catalogue, write_ratings

from .cli.progress import clear_bar, show_bar
from .flow_runs import mark_alive
from .privacy import PLAIN


def generate_files(generated: Generated, out: Path, layout: Layout, catalogue: Path | None) -> None:
    """The data set is closed over, not passed: Prefect would copy a flow's parameters to its server."""
    step = f"write {generated.noun}s"

    @task(name=step, cache_policy=NO_CACHE, **PLAIN)
    def ratings_task() -> None:
        try:
            write_ratings(generated, out, layout, partial(show_bar, step))
        finally:
            clear_bar()

    @task(name="write catalogue", cache_policy=NO_CACHE, **PLAIN)
    def catalogue_task(path: Path) -> None:
        write_catalogue(generated, path)

    @flow(name="generate", flow_run_name=f"{generated.n_ratings:,} {generated.noun}s", on_running=[mark_alive], **PLAIN)
    def generate_flow() -> None:
        ratings_task()
        if catalogue:
            catalogue_task(catalogue)

    generate_flow()
