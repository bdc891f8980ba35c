"""Making a server's deployments the same as those of a prefect.yaml."""

import os
import subprocess
import sys
from pathlib import Path

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.settings import get_current_settings
from prefect.workers.process import ProcessWorker
from pydantic import BaseModel

from pilah.errors import InputError
from pilah.jobs.documents import read_yaml
from pilah.jobs.validation import dotted, validated
from pilah.notices import progress

Pools = dict[str, set[str]]
"""The names of the deployments in each work pool."""

_ERROR_LINES = 6


class _Pool(BaseModel):
    name: str


class _Deployment(BaseModel):
    name: str
    work_pool: _Pool


class _Project(BaseModel):
    """The little that we need of prefect.yaml. Prefect reads the rest."""

    deployments: list[_Deployment]


def read_pools(file: Path) -> Pools:
    project = validated(_Project, read_yaml(file), lambda place: f"{dotted(place)} in {file}")
    pools: Pools = {}
    for deployment in project.deployments:
        pools.setdefault(deployment.work_pool.name, set()).add(deployment.name)
    return pools


def deploy(file: Path, pools: Pools) -> list[DeploymentResponse]:
    """Make the file's pools and deployments, and remove any other deployment from those pools."""
    progress(f"Deploying {file}")
    template = ProcessWorker.get_default_base_job_template()
    template["variables"]["properties"]["stream_output"]["default"] = False
    kept = []
    with get_client(sync_client=True) as client:
        for name in pools:
            pool = WorkPoolCreate(name=name, type="process", base_job_template=template)
            client.create_work_pool(pool, overwrite=True)
        _prefect_deploy(file)
        for deployment in client.read_deployments():
            wanted = pools.get(deployment.work_pool_name or "", set())
            if deployment.name in wanted:
                kept.append(deployment)
            elif wanted:  # Or it would go on firing after it was removed.
                client.delete_deployment(deployment.id)
    return kept


def _prefect_deploy(file: Path) -> None:
    settings = get_current_settings().to_environment_variables(exclude_unset=True)
    # -P keeps the user's own modules from hiding installed ones.
    prefect = [sys.executable, "-P", "-m", "prefect"]
    finished = subprocess.run(
        [*prefect, "deploy", "--all", "--prefect-file", file.name],
        cwd=file.parent,
        env={**os.environ, **settings, "PREFECT_CLI_PROMPT": "false", "COLUMNS": "200"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if finished.returncode:
        said = "\n".join(finished.stdout.strip().splitlines()[-_ERROR_LINES:])
        raise InputError(f"Prefect cannot deploy {file}:\n{said}")
