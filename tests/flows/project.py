"""A user's project in a folder, with the real `pilah serve` running in it."""

import os
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from pilah.flows.server import Home
from pilah.workspace import Workspace
from tests.cli_support import run_cli
from tests.support import mixed_table

PILAH = [sys.executable, "-m", "pilah.cli"]
PATIENCE = 300


def start_project(folder, edits=()):
    """Run `pilah init` on a small table, and replace text in the files that it writes."""
    mixed_table(300).with_row_index("id").write_parquet(folder / "churn.parquet")
    with chdir(folder):
        assert run_cli("init", "churn.parquet", "--target", "y", "--key", "id").exit_code == 0
    for path in (folder / "experiment.yaml", folder / "prefect.yaml"):
        text = path.read_text()
        for old, new in [("model: auto", "model: naive_bayes"), *edits]:
            text = text.replace(old, new)
        path.write_text(text)


def eventually(probe):
    """The first true value that the probe gives."""
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.25)
    return found


def environment(folder):
    return os.environ | {
        "PILAH_WORKSPACE": str(folder / "pilah-workspace"),
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "3",
        "PREFECT_SERVER_SERVICES_SCHEDULER_MAX_RUNS": "3",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    }


@dataclass
class Served:
    folder: Path
    home: Home
    process: subprocess.Popen
    announcement: str
    api: httpx.Client

    def post(self, path, **body):
        # The server answers 503 while its database is busy, and asks to be called again.
        def answer():
            response = self.api.post(path, json=body)
            return response.status_code != 503 and response

        return eventually(answer).raise_for_status()

    def find(self, things, **filters):
        return self.post(f"/{things}/filter", **filters).json()

    def deployment(self, name):
        return self.find("deployments", deployments={"name": {"any_": [name]}})[0]


@contextmanager
def serving(folder):
    home = Home(Workspace.at(folder / "pilah-workspace"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = [*PILAH, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=environment(folder), **pipes) as process:
        try:
            said = ""
            while "Ctrl-C" not in said:
                line = process.stdout.readline()
                assert line, said
                said += line
            server = home.served()
            login = tuple(server.password.split(":"))
            options = {"base_url": server.api_url, "timeout": PATIENCE, "trust_env": False}
            with httpx.Client(auth=login, headers={"Connection": "close"}, **options) as api:
                yield Served(folder, home, process, said, api)
        finally:
            process.terminate()
