"""What every kind of model in the registry promises. No kind is exempt from any check."""

import pickle
from dataclasses import replace
from functools import cache

import cloudpickle
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pilah.api.model import Model, load
from pilah.errors import InputError
from pilah.models.fitted import Recipe, fit
from pilah.models.registry import KINDS, learner_type
from pilah.notices import collecting
from pilah.resources import Resources
from pilah.rows import Rows
from tests.support import mixed_table, posteriors, rows_of

pytestmark = pytest.mark.parametrize("kind", KINDS)

TRAIN = mixed_table(600, classes=3, nulls=0.05).with_row_index("id")
NEW = mixed_table(300, classes=3, seed=1, nulls=0.05)
BRISK = {"neural_net": {"epochs": 30, "learning_rate": 0.01}}


class Shipped:
    """Workers that get their tasks and give their results by pickle, as a cluster's do."""

    count, remote = 7, True

    def map(self, function, items):
        for item in items:
            task, argument = pickle.loads(cloudpickle.dumps((function, item)))
            yield pickle.loads(cloudpickle.dumps(task(argument)))


def recipe(kind):
    return Recipe(kind=kind, settings=BRISK.get(kind, {}))


def train(kind, data=TRAIN, **options):
    return fit(recipe(kind), rows_of(data, key=("id",), **options))


def train_despite_warnings(kind, rows):
    """For rows so poor that a kind may rightly say so."""
    with collecting():
        return fit(recipe(kind), rows)


trained = cache(train)


def assert_sound(probabilities, rows, classes):
    assert probabilities.shape == (rows, classes)
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-9)


def test_probabilities_sum_to_one(kind):
    assert_sound(posteriors(trained(kind), NEW), len(NEW), 3)


def test_it_beats_the_majority_on_new_rows(kind):
    truth = trained(kind).spec.target.encode(NEW["y"])
    assert (posteriors(trained(kind), NEW).argmax(axis=1) == truth).mean() > 0.45


def test_scoring_binds_columns_by_name(kind):
    shuffled = NEW.select(reversed(NEW.columns)).with_columns(extra=1)
    np.testing.assert_array_equal(
        posteriors(trained(kind), shuffled), posteriors(trained(kind), NEW)
    )


def test_a_row_scores_the_same_in_any_batch(kind):
    whole = posteriors(trained(kind), NEW)
    for rows in ([0], [7, 3], list(range(299, 100, -1))):
        np.testing.assert_allclose(posteriors(trained(kind), NEW[rows]), whole[rows], atol=1e-9)


def test_no_rows_give_no_scores(kind):
    assert_sound(posteriors(trained(kind), NEW.clear()), 0, 3)


def test_the_order_of_keyed_rows_does_not_matter(kind):
    shuffled = train(kind, TRAIN[np.random.default_rng(0).permutation(len(TRAIN))])
    np.testing.assert_allclose(posteriors(shuffled, NEW), posteriors(trained(kind), NEW), atol=1e-6)


def test_the_order_of_columns_does_not_matter_except_to_break_ties(kind):
    mirrored = train(kind, TRAIN.select(reversed(TRAIN.columns)))
    decided = [posteriors(model, TRAIN).argmax(axis=1) for model in (mirrored, trained(kind))]
    assert np.equal(*decided).mean() > 0.9


def test_chunks_memory_and_workers_change_no_byte(kind):
    resources = Resources(memory_limit=400_000, workers=Shipped())
    assert resources.rows_per_part(5) < len(TRAIN) / 1.5
    assert Model(train(kind, resources=resources)).to_json() == Model(trained(kind)).to_json()


def test_a_saved_model_loads_as_it_was(kind, tmp_path):
    Model(trained(kind)).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.to_json() == Model(trained(kind)).to_json()
    np.testing.assert_array_equal(posteriors(loaded.fitted, NEW), posteriors(trained(kind), NEW))


def test_a_model_can_be_sent_to_a_worker(kind):
    expected = posteriors(trained(kind), NEW)
    np.testing.assert_array_equal(
        posteriors(pickle.loads(cloudpickle.dumps(trained(kind))), NEW), expected
    )


def test_input_is_not_changed(kind):
    data = TRAIN.clone()
    rows = rows_of(data, key=("id",))
    batch = rows.load().take(np.arange(len(data)))
    arrays = [batch.labels, batch.draws, *batch.columns.values()]
    before = [array.tobytes() for array in arrays]
    fit(recipe(kind), Rows.of(rows.spec, [batch], rows.resources)).score(batch)
    assert [array.tobytes() for array in arrays] == before
    assert_frame_equal(data, mixed_table(600, classes=3, nulls=0.05).with_row_index("id"))


def test_a_table_with_one_class_is_refused(kind):
    with pytest.raises(InputError, match="only one class"):
        train(kind, TRAIN.filter(y="c0"))


@pytest.mark.parametrize("present", [[0, 2], [1]])
def test_a_fold_may_lack_classes(kind, present):
    rows = rows_of(TRAIN, key=("id",))
    batch = rows.load()
    batches = [batch.take(np.flatnonzero(np.isin(batch.labels, present))), batch.take(slice(0))]
    found = posteriors(
        train_despite_warnings(kind, Rows.of(rows.spec, batches, rows.resources)), NEW
    )
    assert_sound(found, len(NEW), 3)
    assert set(found.argmax(axis=1)) == set(present)


@pytest.mark.parametrize(
    "data",
    [
        {"x": [1.0, 2.0], "y": ["a", "b"]},
        {"x": [1, 2, 3, 9], "y": list("aaab")},
        {"x": ["p", "p", "q", None], "y": list("aabb")},
        {"x": [1.0] * 4, "z": ["p"] * 4, "y": list("abab")},
        {"x": [1.0, 2.0, None, None], "z": [None, None, "p", "q"], "y": list("aabb")},
    ],
    ids=["two rows", "a class of one", "nominal", "constant", "a class without cells"],
)
def test_tiny_tables(kind, data):
    fitted = train_despite_warnings(kind, rows_of(data))
    assert_sound(posteriors(fitted, data), len(data["y"]), 2)


def test_null_nan_and_infinity_are_all_missing(kind):
    expected = posteriors(trained(kind), NEW.with_columns(amount=None))
    for cell in (float("nan"), float("inf")):
        np.testing.assert_array_equal(
            posteriors(trained(kind), NEW.with_columns(amount=cell)), expected
        )


@pytest.mark.parametrize(
    "cells",
    [
        dict.fromkeys(["amount", "age", "plan", "region"]),
        {"plan": pl.lit("unheard of"), "region": pl.lit("")},
        {"amount": 1e9, "age": -1e9},
    ],
    ids=["all null", "unseen", "far away"],
)
def test_strange_rows_are_scored(kind, cells):
    assert_sound(posteriors(trained(kind), NEW.head(5).with_columns(**cells)), 5, 3)


def test_column_names_are_only_names(kind):
    names = {"age": "*", "amount": "^a$", "plan": "len", "region": "prediction"}  # Sorted alike.
    found = posteriors(train(kind, TRAIN.rename(names)), NEW.rename(names))
    np.testing.assert_allclose(found, posteriors(trained(kind), NEW), atol=1e-6)


def test_it_reads_only_the_columns_that_it_says(kind):
    fitted = trained(kind)
    used = fitted.classifier.used
    assert used == tuple(name for name in fitted.classifier.spec.names if name in used)
    batch = fitted.spec.encode(NEW)
    narrowed = replace(batch, columns={name: batch.columns[name] for name in fitted.features})
    np.testing.assert_array_equal(fitted.score(narrowed).posteriors, fitted.score(batch).posteriors)


def test_importances_are_shares_of_used_columns(kind):
    classifier = trained(kind).classifier
    importances = classifier.importances()
    assert set(importances) <= set(classifier.used)
    assert all(share >= 0 for share in importances.values())
    assert sum(importances.values()) == pytest.approx(1 if importances else 0)


def test_every_setting_is_described(kind):
    fields = learner_type(kind).model_fields
    assert [name for name, field in fields.items() if not field.description] == []
