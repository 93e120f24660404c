"""Keeps Prefect's records of runs in step with the warehouse."""

from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterName
from prefect.runtime import flow_run


def name_flow_run(name: str) -> None:
    """The same name in the UI as in the warehouse."""
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(UUID(flow_run.id), name)


def forget_flow_runs(names: list[str]) -> None:
    """A run's log and report name some users, so they go when retention removes the run."""
    with get_client(sync_client=True) as client:
        for name in names:
            named = FlowRunFilter(name=FlowRunFilterName(any_=[name]))
            for artifact in client.read_artifacts(flow_run_filter=named):  # these would outlive their run
                client.delete_artifact(artifact.id)
            for found in client.read_flow_runs(flow_run_filter=named):
                client.delete_flow_run(found.id)
