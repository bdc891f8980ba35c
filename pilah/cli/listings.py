"""Stored models and runs as tables for the terminal."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from pilah.models.views import Exhibit
from pilah.report.exhibits import Cell, as_text

Row = Mapping[str, Any]

_HEADLINES = {"accuracy": "accuracy", "roc_auc": "ROC AUC"}
_SECTIONS = {"config": "Settings", "fingerprints": "Fingerprints", "versions": "Libraries"}
_DIGEST_SHOWN = 16


def versions_text(versions: Sequence[Row]) -> str:
    header = ("model", "state", "kind", "target", *_HEADLINES.values(), "trained (UTC)", "run")
    rows = (
        (
            version["model"],
            "live, held" if version["held"] else "live" if version["live"] else "",
            version["kind"],
            version["target"],
            *_headlines(version),
            _minute(version["created_at"]),
            version["run_id"],
        )
        for version in versions
    )
    return as_text([Exhibit("", header, tuple(rows))])


def history_text(name: str, promotions: Sequence[Row]) -> str:
    rows = tuple(
        (_minute(step["at"]), step["action"], f"{name}@{step['version']}", step["run_id"] or "hand")
        for step in promotions
    )
    if not rows:
        return f"No version of {name} has been live."
    return as_text([Exhibit("History", ("when (UTC)", "action", "made live", "by"), rows)])


def runs_text(runs: Sequence[Row]) -> str:
    header = ("run", "job", "status", "model", *_HEADLINES.values(), "seconds", "warnings")
    rows = (
        (
            *(run[name] for name in ("run_id", "job", "status", "model")),
            *_headlines(run),
            f"{run['seconds']:.1f}",
            len(run["warnings"]),
        )
        for run in runs
    )
    return as_text([Exhibit("", header, tuple(rows))])


def run_text(run: Row) -> str:
    """All of one run. Settings that hold nothing are left out."""
    given = {name: value for name, value in run["config"].items() if value not in (None, [], {})}
    sections = {
        f"Run {run['run_id']}": _overview(run),
        "Metrics": _figures(run),
        "Seconds": run["timings"],
        **{title: run[part] for part, title in _SECTIONS.items()},
        _SECTIONS["config"]: given,
    }
    tables = (_facts(title, found) for title, found in sections.items() if found)
    remarks = [f"Warning: {warning}" for warning in run["warnings"]]
    remarks += [f"Error: {run['error']}"] if run["error"] else []
    return "\n\n".join(filter(None, [as_text(tables), "\n".join(remarks)]))


def differences(runs: Sequence[Row]) -> dict[str, dict[str, list[Any]]]:
    """For the settings, fingerprints and libraries: each that differs, with its value by run."""
    found = {part: _by_name(run[part] for run in runs) for part in _SECTIONS}
    return {
        part: {
            name: values for name, values in named.items() if any(v != values[0] for v in values)
        }
        for part, named in found.items()
    }


def comparison_text(runs: Sequence[Row]) -> str:
    """One table, so that a run's column lines up from top to bottom."""
    named = _by_name(_overview(run) | _figures(run) for run in runs)
    rows: list[tuple[Cell, ...]] = [(name, *map(_cell, values)) for name, values in named.items()]
    for part, changed in differences(runs).items():
        title = f"{_SECTIONS[part]} {'that differ' if changed else 'are the same'}"
        rows += [("",) * (len(runs) + 1), (title, *[""] * len(runs))]
        width = _DIGEST_SHOWN if part == "fingerprints" else None
        for name, values in changed.items():
            cells = (v[:width] if isinstance(v, str) else _cell(v) for v in values)
            rows.append((f"  {name}", *cells))
    return as_text([Exhibit("", ("", *(run["run_id"] for run in runs)), tuple(rows))])


def _overview(run: Row) -> dict[str, Any]:
    facts = {name: run[name] for name in ("job", "status", "model")}
    return facts | {"started (UTC)": _minute(run["started_at"]), "seconds": run["seconds"]}


def _figures(run: Row) -> dict[str, Any]:
    metrics = run["metrics"] or {}
    return {name: value for name, value in metrics.items() if isinstance(value, int | float)}


def _headlines(row: Row) -> list[Cell]:
    return [(row["metrics"] or {}).get(name) for name in _HEADLINES]


def _facts(title: str, facts: Row) -> Exhibit:
    return Exhibit(title, ("", ""), tuple((f"  {n}", _cell(value)) for n, value in facts.items()))


def _by_name(mappings: Iterable[Row]) -> dict[str, list[Any]]:
    listed = list(mappings)
    names = dict.fromkeys(name for mapping in listed for name in mapping)
    return {name: [mapping.get(name) for mapping in listed] for name in names}


def _cell(value: Any) -> Cell:
    plain = value is None or type(value) in (str, int, float)
    return value if plain else json.dumps(value, ensure_ascii=False)


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
