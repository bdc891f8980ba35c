"""A scored batch as the columns that users read."""

from collections.abc import Callable, Collection, Iterator
from typing import Literal

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats
from pilah.columns import Column
from pilah.models.fitted import Fitted, Scored

Extra = Literal["error", "risk", "discriminants"]


def prediction_frame(
    fitted: Fitted,
    scored: Scored,
    extras: Collection[Extra] = (),
    reasons: Callable[[Scored], pl.Series] | None = None,
    *,
    dictionary: bool = False,
) -> pl.DataFrame:
    """`prediction`, a probability for each class, and the optional columns.

    With `dictionary`, a text prediction stays an Enum, which is far cheaper to write.
    """
    columns = [
        _labels(fitted.spec.target, scored.decided, dictionary).alias("prediction"),
        *_per_class("probability", fitted, scored.posteriors),
        *_optional(fitted, scored, extras),
    ]
    return pl.DataFrame([*columns, reasons(scored)] if reasons else columns)


def _labels(target: Column, codes: Array, dictionary: bool) -> pl.Series:
    if dictionary and target.family == "text":
        return pl.Series(target.texts, dtype=pl.Enum(target.texts)).gather(codes)
    return target.decode(codes)


def _per_class(prefix: str, fitted: Fitted, values: Floats) -> Iterator[pl.Series]:
    for label, cells in zip(fitted.spec.classes, values, strict=True):
        yield pl.Series(f"{prefix}_{label}", cells)


def _optional(fitted: Fitted, scored: Scored, extras: Collection[Extra]) -> Iterator[pl.Series]:
    decision, posteriors = fitted.decision, scored.posteriors
    if decision.reject is not None:
        yield pl.Series("review", decision.doubtful(posteriors))
    if "error" in extras:
        chosen = posteriors[scored.decided, np.arange(scored.batch.height)]
        yield pl.Series("error_probability", 1 - chosen)
    if "risk" in extras:
        yield pl.Series("risk", decision.risk(posteriors, scored.decided))
    if "discriminants" in extras:
        shift = np.log(decision.prior_factors or [1.0])[:, None]
        yield from _per_class(
            "discriminant", fitted, fitted.classifier.scores(scored.batch) + shift
        )
