"""Clearing up after a server that stopped while runs were in progress."""

from collections.abc import Iterable
from datetime import datetime

from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.client.schemas.responses import DeploymentResponse
from prefect.states import Crashed


def end_interrupted_runs(deployments: Iterable[DeploymentResponse], restart: datetime) -> None:
    """Mark the runs from before the restart as crashed, and free their places. Call before work.

    Prefect counts a deployment's runs in its database, but keeps their leases in memory. So a run
    that died with the server would hold its place for good, and every later one be cancelled.
    """
    unfinished = FlowRunFilter.model_validate(
        {
            "state": {"type": {"any_": ["PENDING", "RUNNING"]}},
            "expected_start_time": {"before_": restart},
        }
    )
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=unfinished):
            crashed: State[None] = Crashed(message="The server stopped during this run.")
            client.set_flow_run_state(run.id, crashed, force=True)
        for deployment in deployments:
            if limit := deployment.global_concurrency_limit:
                freed = GlobalConcurrencyLimitUpdate(active_slots=0)
                client.update_global_concurrency_limit(limit.name, freed)
