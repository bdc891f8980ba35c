"""Finding the server that should track a run, without the wait for importing Prefect."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from pilah.flows.server import Home, Server
from pilah.workspace import Workspace

_API_URL = "PREFECT_API_URL"


def find_server(workspace: Workspace) -> Server | None:
    """PREFECT_API_URL, else the workspace's `pilah serve`, else the one in Prefect's files."""
    if url := os.environ.get(_API_URL):
        return Server(url)
    return Home(workspace).served() or next(map(Server, filter(None, _configured_urls())), None)


def _configured_urls() -> Iterator[str]:
    """Where Prefect looks for its server, in its order."""
    with suppress(OSError, ValueError):
        for line in Path(".env").read_text().splitlines():
            name, _, value = line.removeprefix("export ").partition("=")
            if name.strip() == _API_URL:
                yield value.strip().strip("'\"")
    yield _setting(Path("prefect.toml"), "api", "url")
    yield _setting(Path("pyproject.toml"), "tool", "prefect", "api", "url")
    home = os.environ.get("PREFECT_HOME") or "~/.prefect"
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH") or f"{home}/profiles.toml").expanduser()
    active = os.environ.get("PREFECT_PROFILE") or _setting(profiles, "active")
    yield _setting(profiles, "profiles", active, _API_URL)


def _setting(path: Path, *keys: str) -> str:
    try:
        document: Any = tomllib.loads(path.read_text())
        return str(reduce(lambda table, key: table[key], keys, document))
    except (OSError, ValueError, KeyError, TypeError):
        return ""
