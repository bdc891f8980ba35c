"""Pilah: explainable classification for data teams.

    model = pilah.fit("churn.parquet", target="churned")
    model.predict("new.parquet")

Each name is imported when it is first used, so that `import pilah` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pilah.api.assessment import evaluate
    from pilah.api.inspection import inspect
    from pilah.api.model import Model, load
    from pilah.api.scoring import score
    from pilah.api.splits import splits
    from pilah.api.training import fit
    from pilah.errors import InputError, PilahError
    from pilah.evaluation import Evaluation
    from pilah.jobs.evaluate import EvaluateJob
    from pilah.jobs.score import ScoreJob
    from pilah.jobs.train import TrainJob
    from pilah.notices import PilahWarning

_HOMES = {
    "EvaluateJob": "jobs.evaluate",
    "Evaluation": "evaluation",
    "InputError": "errors",
    "Model": "api.model",
    "PilahError": "errors",
    "PilahWarning": "notices",
    "ScoreJob": "jobs.score",
    "TrainJob": "jobs.train",
    "evaluate": "api.assessment",
    "fit": "api.training",
    "inspect": "api.inspection",
    "load": "api.model",
    "score": "api.scoring",
    "splits": "api.splits",
}

__all__ = [
    "EvaluateJob",
    "Evaluation",
    "InputError",
    "Model",
    "PilahError",
    "PilahWarning",
    "ScoreJob",
    "TrainJob",
    "evaluate",
    "fit",
    "inspect",
    "load",
    "score",
    "splits",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
