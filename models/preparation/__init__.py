"""Changes to the features that are fitted on training rows and stored in the model."""

from pilah.models.preparation.prepared import Preparation
from pilah.models.preparation.settings import PreparationSettings

__all__ = ["Preparation", "PreparationSettings"]
