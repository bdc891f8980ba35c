import atexit
import os
import shutil
import tempfile

import pytest
from hypothesis import settings

from pilah.tasks import switch_off_usage_reports

# Before anything imports Prefect: no usage reports, and none of the developer's own servers.
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="pilah-tests-")
atexit.register(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)
switch_off_usage_reports()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("PILAH_WORKSPACE", str(tmp_path / "pilah-workspace"))
