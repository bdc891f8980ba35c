import copy
import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import pilah
from pilah import InputError, limits
from pilah.models.registry import FORMS
from pilah.notices import collecting

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = sorted(FIXTURES.glob("*/models/*.json"))
ROWS = pl.read_parquet(FIXTURES / "rows.parquet")
ODD_VALUES = [
    *(None, True, "", "x", "text", "Date", "tree", "../x", [], [[]], [0], {}, {"form": "tree"}),
    *(-1, 0, 1, 2, 7, 0.5, -0.5, 1e308, -1e308, 5e-324, 2**31, 2**63 - 1, 10**30, 10**400),
]


def named(path):
    return f"{path.parents[1].name}-{path.stem}"


def places(value, parent=None, key=None):
    """Every (container, key) in a JSON value, with only the first few items of long lists."""
    if parent is not None:
        yield parent, key
    if isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield from places(value[inner], value, inner)


def mutated(document, rng):
    document = copy.deepcopy(document)
    for _ in range(rng.choice([1, 1, 2])):
        parent, key = rng.choice(list(places(document)))
        value, change = parent[key], rng.random()
        if change < 0.15:
            del parent[key]
        elif change < 0.5 and isinstance(value, list):
            parent[key] = rng.choice([value[1:], value[:-1], value[::-1], value + value[-1:]])
        elif change < 0.5 and type(value) in (int, float):
            parent[key] = rng.choice([value + 1, value - 1, -value])
        else:
            parent[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return document


def is_refused_or_sound(path):
    """A file is refused as bad input, or else gives a model that answers with probabilities."""
    with collecting(), suppress(InputError), np.errstate(all="ignore"):
        model = pilah.load(path)
        assert str(model)
        shares = model.predict(ROWS).select(pl.selectors.starts_with("probability_")).to_numpy()
        assert shares.shape == (ROWS.height, len(model.classes))
        assert (shares >= 0).all()
        assert np.allclose(shares.sum(axis=1), 1)


def test_there_is_a_fixture_of_every_form():
    assert {json.loads(path.read_text())["classifier"]["form"] for path in MODELS} == set(FORMS)


@pytest.mark.parametrize("path", MODELS, ids=named)
def test_files_of_earlier_releases_open_and_predict_as_they_did(path):
    then = pl.read_parquet(path.parents[1] / "predictions.parquet").filter(model=path.stem)
    now = pilah.load(path).predict(ROWS)
    assert now["prediction"].equals(then["prediction"])
    assert np.allclose(now["probability_yes"], then["probability_yes"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("count", [30, pytest.param(1_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("path", MODELS, ids=named)
def test_no_mutation_gives_a_crash_or_a_wrong_shape(path, count, tmp_path):
    document, rng = json.loads(path.read_text()), random.Random(path.stem)
    for _ in range(count):
        (tmp_path / "m.json").write_text(json.dumps(mutated(document, rng)))
        is_refused_or_sound(tmp_path / "m.json")


def edited(**changes):
    return json.dumps(json.loads(MODELS[0].read_text()) | changes).encode()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "damaged"),
        (b"\x80\x04\x95 not JSON", "damaged"),
        (MODELS[0].read_bytes()[:-40], "damaged"),
        (b"[1]", "does not say that it is a Pilah model"),
        (b"[" * 100_000, "nested more than 32 deep"),
        (b'{"a": "\\\\", "b": ' + b"[" * 40, "nested more than 32 deep"),
        (b'{"a": NaN}', "it holds NaN"),
        (edited(format_version=2), "model format 2, which is newer .* Upgrade Pilah"),
        (edited(format_version="1"), "no format version"),
        (edited(classifier={"form": "os:system"}), "no form of model 'os:system'"),
        (edited(prediction_counts=[1, 2, 3]), "one count for each class"),
        (edited(extra=1), "extra"),
    ],
    ids=range(12),
)
def test_bad_files_are_refused_with_the_cause(contents, message, tmp_path):
    (tmp_path / "m.json").write_bytes(contents)
    with pytest.raises(InputError, match=message):
        pilah.load(tmp_path / "m.json")


def test_brackets_in_text_are_not_nesting(tmp_path):
    notes = ['\\"' + "[" * 100]
    (tmp_path / "m.json").write_bytes(edited(notes=notes))
    assert list(pilah.load(tmp_path / "m.json").fitted.notes) == notes


def test_missing_and_oversized_files_are_refused(tmp_path, monkeypatch):
    for path in (tmp_path, tmp_path / "absent.json"):
        with pytest.raises(InputError, match="There is no model file"):
            pilah.load(path)
    monkeypatch.setattr(limits, "MODEL_BYTES", 100)
    with pytest.raises(InputError, match="over 100 bytes"):
        pilah.load(MODELS[0])
