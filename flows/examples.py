"""The flow behind `recommender examples`."""

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from recommender.examples.reproduction import EXAMPLES, Line, reproduce

from .flow_runs import mark_alive
from .privacy import PLAIN


@task(name="reproduce", task_run_name="reproduce {example}", cache_policy=NO_CACHE, **PLAIN)
def reproduce_task(example: str) -> list[Line]:
    return reproduce(example)


@flow(name="examples", flow_run_name="worked examples", on_running=[mark_alive], **PLAIN)
def examples_flow() -> dict[str, list[Line]]:
    return {example: reproduce_task(example) for example in EXAMPLES}
