"""Statistics by class give those of the whole table once every row is in the same class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pilah.columns import Batch, Column, Spec
from pilah.rows import Rows


def as_one_class(rows: Rows) -> Rows:
    target = Column(name=rows.spec.target.name, kind="nominal", type="String", values=("all",))
    return rows.transform(Spec(target=target, columns=rows.spec.columns), _unlabel, tuple)


def _unlabel(batch: Batch, names: Sequence[str]) -> Batch:
    return replace(batch, labels=np.zeros(batch.height, np.uint8))
