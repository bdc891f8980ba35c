"""Array types, for annotations and as fields of the records that are saved as JSON."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

# numpy loads these on first use, and recurses without end if two threads get there together.
import numpy.ma
import numpy.random
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Record(BaseModel):
    """Immutable, validated data. Unknown fields are refused, since they are usually typos."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _checked(dtype: type[np.generic], kinds: str) -> Callable[[object], Array]:
    def check(value: object) -> Array:
        array = np.asarray(value)
        if array.size and (array.dtype.kind not in kinds or not np.isfinite(array).all()):
            raise ValueError(f"expected an array of finite {np.dtype(dtype).name} values")
        return np.ascontiguousarray(array, dtype)

    return check


_as_lists = PlainSerializer(lambda array: array.tolist())

StoredFloats = Annotated[Floats, PlainValidator(_checked(np.float64, "iuf")), _as_lists]
StoredInts = Annotated[Ints, PlainValidator(_checked(np.int64, "iu")), _as_lists]
