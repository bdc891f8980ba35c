"""The lectures' Naive Bayes numbers, through the public interface."""

from importlib.resources import files
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

import pilah
from pilah.notices import PilahWarning


def fit(table, target, **options):
    return pilah.fit(
        str(files("pilah.data") / table), target=target, model="naive_bayes", **options
    )


def phone(model, battery, camera, price):
    row = pl.DataFrame({"battery": [battery], "camera": [camera], "price": [price]})
    return model.predict(row).row(0, named=True)


def table(model, title):
    (exhibit,) = (v for v in model.fitted.classifier.views() if getattr(v, "title", "") == title)
    return {row[:2]: row[2:] for row in exhibit.rows}


def test_trouble_report():
    model = fit("trouble_reports.csv", "cause", key="id", smoothing=0)
    report = pl.DataFrame({"manufacturer": ["Dell"], "os": ["Linux"], "symptom": ["Can't print"]})
    joint = np.exp(model.fitted.classifier.scores(model.fitted.encode(report)))
    assert joint.ravel() == pytest.approx([0.06, 0.008])
    answer = model.predict(report).row(0, named=True)
    assert answer["prediction"] == "Driver"
    assert answer["probability_Driver"] == pytest.approx(0.8824, abs=5e-5)
    assert answer["probability_Hardware"] == pytest.approx(0.1176, abs=5e-5)


@pytest.mark.parametrize(
    ("cells", "smoothing", "label", "probability"),
    [
        (("strong", "medium", "cheap"), 0, "yes", 0.71681),
        (("weak", "high", "dear"), 0, "no", 0.68085),
        (("strong", "low", "very cheap"), 1, "yes", 0.58923),
    ],
)
def test_phones(cells, smoothing, label, probability):
    answer = phone(fit("phones.csv", "recommended", smoothing=smoothing), *cells)
    assert answer["prediction"] == label
    assert answer[f"probability_{label}"] == pytest.approx(probability, abs=5e-6)


@pytest.mark.parametrize(("prior", "yes"), [("data", 8 / 14), ({"yes": 0.2, "no": 0.8}, 0.2)])
def test_a_phone_that_every_class_rules_out_gets_the_prior(prior, yes):
    model = fit("phones.csv", "recommended", smoothing=0, prior=prior)
    with pytest.warns(PilahWarning, match="probability 0 in every class"):
        assert phone(model, "strong", "low", "very cheap")["probability_yes"] == pytest.approx(yes)


def test_laplace_corrects_the_prior_too():
    model = fit("phones.csv", "recommended")
    assert model.fitted.classifier.prior == pytest.approx([7 / 16, 9 / 16])
    probabilities = table(model, "P(value | class)")
    assert probabilities["battery", "strong"][1] == pytest.approx(4 / 11)
    assert probabilities["price", "very cheap"][0] == pytest.approx(1 / 10)


def test_gaussians_use_the_sample_deviation():
    model = fit("phone_measurements.csv", "recommended", smoothing=0)
    expected = {
        ("battery_hours", "mean"): (17.5, 23.25),
        ("battery_hours", "deviation"): (4.8477, 3.9551),
        ("camera_megapixels", "mean"): (4.6667, 8.875),
        ("camera_megapixels", "deviation"): (2.8752, 2.9001),
        ("price", "mean"): (7.1667, 6.8),
        ("price", "deviation"): (4.6224, 5.8052),
    }
    assert table(model, "Gaussians") == {k: pytest.approx(v, abs=5e-5) for k, v in expected.items()}
    row = pl.DataFrame({"battery_hours": [28], "camera_megapixels": [4], "price": [2]})
    assert model.predict(row)["probability_yes"][0] == pytest.approx(0.685, abs=5e-4)


@pytest.mark.parametrize("kind", ["naive_bayes", "lda", "qda"])
def test_gaussians_two_deviations_apart_meet_midway_and_err_at_the_bayes_rate(kind):
    bell = np.array([NormalDist().inv_cdf((i + 0.5) / 5000) for i in range(5000)])
    data = pl.DataFrame({"x": [*bell, *(bell + 2)], "y": ["a"] * 5000 + ["b"] * 5000})
    model = pilah.fit(data, target="y", model=kind)
    assert model.predict(pl.DataFrame({"x": [1.0]}))["probability_a"][0] == pytest.approx(0.5)
    assert pilah.evaluate(model, data).error_rate == pytest.approx(0.1587, abs=2e-4)
