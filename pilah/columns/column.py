"""One column of the spec. It alone says what null, NaN, infinity and an unseen value mean."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt, model_validator

from pilah import limits
from pilah.arrays import Array, Mask, Record
from pilah.columns.numbers import Native, from_number, to_numbers
from pilah.columns.values import Family, Value, as_text, conform, named_type, recode

ColumnKind = Literal["nominal", "ordinal", "continuous", "text"]


class Column(Record):
    """A column as learned from training rows.

    Nominal and ordinal cells are encoded as their place in `values`, then `missing_code`, then
    `unseen_code`. Continuous cells become doubles, where null, NaN and infinity are all NaN.
    Text cells stay strings, with None for null.
    """

    name: str
    kind: ColumnKind
    type: str = "Float64"
    expression: str | None = None
    """Row-wise SQL over the source's columns, if the column is derived."""
    operand_types: tuple[str, ...] = ()
    """The type in training of each column that the expression reads, in order of mention."""
    values: tuple[Value, ...] = Field((), max_length=limits.DISTINCT_VALUES)
    origin: int = Field(0, gt=-(2**127), lt=2**127)
    """Subtracted from integers that a double could not otherwise tell apart."""
    edges: tuple[float, ...] = ()
    """Upper bounds of the bins in which a continuous column's `counts` were taken."""
    counts: tuple[NonNegativeInt, ...] = ()
    """Training rows in each of `bins`; for continuous and text columns, those of a sample."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in (self.type, *self.operand_types):
            named_type(name)
        if len(set(self.values)) != len(self.values):
            raise ValueError(f"column {self.name!r} repeats a value")
        if any(low >= high for low, high in pairwise(self.edges)):
            raise ValueError(f"column {self.name!r} has edges out of order")
        if self.counts and len(self.counts) != self.bin_count:
            raise ValueError(f"column {self.name!r} needs {self.bin_count} counts")
        return self

    @property
    def dtype(self) -> pl.DataType:
        return named_type(self.type)[0]

    @property
    def family(self) -> Family:
        return named_type(self.type)[1]

    @property
    def coded(self) -> bool:
        return self.kind in ("nominal", "ordinal")

    @property
    def missing_code(self) -> int:
        return len(self.values) if self.coded else len(self.edges) + 1

    @property
    def unseen_code(self) -> int:
        return self.missing_code + 1

    @property
    def bin_count(self) -> int:
        return self.missing_code + 2

    @cached_property
    def texts(self) -> tuple[str, ...]:
        """The values as they are shown."""
        return tuple(map(as_text, self.values))

    @cached_property
    def _codes(self) -> dict[Value | None, int]:
        return {value: code for code, value in enumerate((*self.values, None))}

    def code(self, value: Value | None) -> int:
        """The code of one value, allowing for a lossless change of type."""
        if value in self._codes or value is None:
            return self._codes[value]
        code = self._codes.get(conform(value, self.family), self.unseen_code)
        if code == self.unseen_code and self.family == "text" and not isinstance(value, str):
            return self._codes_as("boolean" if isinstance(value, bool) else "float").get(
                value, code
            )
        return code

    def _codes_of(self, values: Sequence[Value | None]) -> list[int]:
        pairs = zip(values, map(self._codes.get, values), strict=True)
        return [self.code(value) if code is None else code for value, code in pairs]

    def _codes_as(self, family: Family) -> dict[Value, int]:
        """Text values as other tools retype them: `yes` as true, `00501` as 501. Never a guess."""
        if family not in self._retyped:
            meanings = [conform(value, family) for value in self.values]
            uses = Counter(meanings)
            self._retyped[family] = {m: code for code, m in enumerate(meanings) if uses[m] == 1}
        return self._retyped[family]

    @cached_property
    def _retyped(self) -> dict[Family, dict[Value, int]]:
        return {}

    def encode(self, cells: pl.Series) -> Array:
        if self.kind == "continuous":
            return to_numbers(cells.alias(self.name), self.family, self.origin)
        if self.kind == "text":
            return cells.cast(pl.String).to_numpy()
        return recode(cells, self._codes_of, np.min_scalar_type(self.unseen_code))

    def decode(self, codes: Array) -> pl.Series:
        """Codes of known values as those values, in the type that they had in training."""
        values = pl.Series(self.values, strict=False)
        if self.family == "datetime":
            values = values.str.to_datetime()
        elif self.family == "date":
            values = values.str.to_date()
        elif self.family == "time":
            values = values.str.to_time()
        return values.cast(self.dtype).gather(codes).alias(self.name)

    def native(self, number: float) -> Native:
        """An encoded threshold in the column's own terms, such as a date."""
        return from_number(number, self.family, self.origin)

    def missing(self, encoded: Array) -> Mask:
        if self.kind == "continuous":
            return np.isnan(encoded)
        return np.asarray(np.equal(encoded, self.missing_code if self.coded else np.array(None)))

    def bins(self, encoded: Array) -> Array:
        """The bin of each encoded cell: its value or range, then missing, then unseen."""
        if self.coded:
            return encoded
        if self.kind == "text":
            return self.missing(encoded).astype(np.uint8)
        return np.where(np.isnan(encoded), self.missing_code, np.searchsorted(self.edges, encoded))

    def histogram(self, encoded: Array) -> Array:
        """The cells in each of `bins`."""
        if self.kind != "continuous":
            return np.bincount(self.bins(encoded), minlength=self.bin_count)
        up_to = [np.count_nonzero(encoded <= edge) for edge in (*self.edges, np.inf)]
        return np.diff([0, *up_to, len(encoded), len(encoded)])
