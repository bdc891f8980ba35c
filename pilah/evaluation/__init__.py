"""How good a model is: its metrics, the gate, and choosing among candidates."""

from pilah.evaluation.metrics import Evaluation
from pilah.evaluation.tally import evaluate

__all__ = ["Evaluation", "evaluate"]
