import socket

import pytest
from filelock import FileLock

from pilah.flows.discovery import find_server
from pilah.flows.server import HOST, Home, Server
from pilah.workspace import Workspace
from tests.cli_support import run_cli

PROFILES = """
active = "team"
[profiles.team]
PREFECT_API_URL = "http://127.0.0.1:1/team"
[profiles.alone]
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))


def found():
    server = find_server(Workspace.at())
    return server and server.api_url.rpartition("/")[2]


def test_servers_are_found_in_the_order_that_prefect_gives_them(tmp_path, monkeypatch):
    assert found() is None
    sources = [
        ("profiles.toml", PROFILES, "team"),
        ("pyproject.toml", "[tool.prefect]\napi.url = 'http://127.0.0.1:1/project'", "project"),
        ("prefect.toml", "[api]\nurl = 'http://127.0.0.1:1/toml'", "toml"),
        (".env", "A=1\nexport PREFECT_API_URL='http://127.0.0.1:1/dotenv'", "dotenv"),
    ]
    for name, text, expected in sources:
        (tmp_path / name).write_text(text)
        assert found() == expected
    monkeypatch.setenv("PREFECT_API_URL", "http://127.0.0.1:1/variable")
    assert found() == "variable"


def test_a_profile_without_a_server_and_a_damaged_file_mean_none(tmp_path, monkeypatch):
    (tmp_path / "profiles.toml").write_text(PROFILES)
    (tmp_path / "pyproject.toml").write_text("[[[")
    monkeypatch.setenv("PREFECT_PROFILE", "alone")
    assert found() is None


def test_the_address_of_a_killed_server_is_not_believed():
    home = Home(Workspace.at())
    home.path.mkdir(parents=True)
    (home.path / "address").write_text("http://127.0.0.1:1/api")
    home.password_file.write_text("pilah:secret")
    with FileLock(home.path / "server.lock"):
        assert home.served() == Server("http://127.0.0.1:1/api", "pilah:secret")
    assert home.served() is None


def test_a_port_in_use_is_reported():
    with socket.create_server((HOST, 0)) as taken:
        result = run_cli("serve", "--port", taken.getsockname()[1])
    assert result.exit_code == 2
    assert "Give another with --port" in result.stderr


def test_a_deployment_without_a_pool_is_refused_before_anything_starts(tmp_path):
    (tmp_path / "prefect.yaml").write_text("deployments: [{name: nightly}]")
    result = run_cli("serve", "--port", 0)
    assert result.exit_code == 2
    assert "work_pool in prefect.yaml is required" in result.stderr
    assert not Workspace.at().root.exists()
