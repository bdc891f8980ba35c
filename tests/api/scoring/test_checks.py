from pathlib import Path

import numpy as np
import polars as pl
import pytest

import pilah
from pilah.errors import InputError
from pilah.notices import PilahWarning
from tests.api.scoring.support import ids, model, unlabelled


def blanked(rows, column, share):
    cells = rows[column].clone().scatter(np.arange(int(rows.height * share)), None)
    return rows.with_columns(cells)


def test_a_jump_in_missing_cells_is_flagged():
    with pytest.warns(PilahWarning, match=r"'plan' \(PSI .*missing 0% → 95%"):
        result = pilah.score(model(), blanked(unlabelled(range(400)), "plan", 0.95), output="s/")
    assert result.drifted == ("plan",)


def test_a_million_rows_like_the_training_rows_are_not():
    rng, rows = np.random.default_rng(3), 1_000_000
    plan = pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"])).gather(rng.integers(0, 2, rows))
    new = pl.DataFrame({"id": np.arange(rows), "amount": rng.normal(100, 30, rows), "plan": plan})
    result = pilah.score(model(), new, output="s.parquet")
    assert {drift.column for drift in result.drift} == {"prediction", "amount", "plan"}
    assert max(drift.psi for drift in result.drift) < 0.05


def test_unseen_values_are_counted_by_column():
    new = unlabelled(range(4)).with_columns(plan=pl.Series(["a", "c", "d", None]))
    with pytest.warns(PilahWarning) as caught:
        assert pilah.score(model(), new, output="s.parquet").unseen == {"plan": 2}
    assert "2 in 'plan'" in str(caught[0].message)


def test_drift_can_stop_a_batch():
    shifted = unlabelled(range(400)).with_columns(pl.col("amount") + 40)
    with pytest.raises(InputError, match=r"--drift-stop 0\.5: 'prediction'.*'amount'"):
        pilah.score(model(), shifted, output="s.parquet", drift_stop=0.5)
    assert not Path("s.parquet").exists()


@pytest.mark.filterwarnings("ignore::pilah.notices.PilahWarning")
def test_a_broken_batch_does_not_overwrite_good_scores():
    pilah.score(model(), unlabelled([1]), output="s.parquet")
    new = unlabelled(range(50))
    with pytest.raises(InputError, match=r"looks broken.*'amount'"):
        pilah.score(model(), blanked(new, "amount", 1), output="s.parquet")
    assert ids("s.parquet") == [1]
    assert pilah.score(model(), blanked(new, "plan", 1), output="s.parquet").rows == 50
    broken = blanked(new, "amount", 1)
    assert pilah.score(model(), broken, output="s.parquet", allow_broken=True).rows == 50
