import polars as pl
import pytest

import pilah
from pilah.resources import Resources
from pilah.tables import open_table
from tests.api.scoring.support import model, unlabelled
from tests.tables.s3 import bucket, s3_endpoint  # noqa: F401


@pytest.mark.parametrize("name", ["scores.parquet", "nightly/scores/"])
def test_every_mode_works_on_object_storage(bucket, name):  # noqa: F811
    output = f"{bucket}/{name}"

    def keys_after(keys, **options):
        pilah.score(model(), unlabelled(keys), output=output, **options)
        parts = open_table(output, resources=Resources()).parts(100)
        return sorted(pl.concat(part.read(["id"]) for part in parts)["id"])

    assert keys_after([1, 2]) == [1, 2]
    assert keys_after([3], mode="append") == keys_after([3], mode="append") == [1, 2, 3]
    assert keys_after([3, 4], mode="append", incremental="keys") == [1, 2, 3, 4]
    assert keys_after([1, 5], mode="upsert") == [1, 2, 3, 4, 5]
    assert keys_after([9]) == [9]
