"""A model's promotions and rollbacks, from which its live version follows."""

from dataclasses import dataclass
from typing import Literal

from pydantic import AwareDatetime, PositiveInt

from pilah.arrays import Record


class Promotion(Record):
    """One change of the live version."""

    action: Literal["promote", "rollback"]
    version: PositiveInt
    """The version that it made live."""
    at: AwareDatetime
    run_id: str | None = None
    """The training run that decided it, or None if a person did."""


@dataclass(frozen=True)
class History:
    promotions: tuple[Promotion, ...]

    @property
    def live(self) -> int | None:
        return self.promotions[-1].version if self.promotions else None

    @property
    def previous(self) -> int | None:
        """Where a rollback leads. Each one undoes a promotion, so a second goes further back."""
        standing: list[int] = []
        for promotion in self.promotions:
            if promotion.action == "rollback":
                standing = standing[:-1]
            elif standing[-1:] != [promotion.version]:
                standing.append(promotion.version)
        return standing[-2] if len(standing) > 1 else None

    @property
    def held(self) -> bool:
        """Whether a rollback stands, so that only a person may promote."""
        return bool(self.promotions) and self.promotions[-1].action == "rollback"
