"""A short ordered list of rules, simplified from a tree."""

from pilah.models.rules.learner import Rules
from pilah.models.rules.model import RulesModel

__all__ = ["Rules", "RulesModel"]
