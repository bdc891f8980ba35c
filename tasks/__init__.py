"""The steps that flows are made of. Each wraps a plain function of `pilah.api`."""

import os


def switch_off_usage_reports() -> None:
    """Call this before Prefect is imported, or it reports to its makers. Users may opt back in."""
    os.environ.setdefault("DO_NOT_TRACK", "1")
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
    os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
