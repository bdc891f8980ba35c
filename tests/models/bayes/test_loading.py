"""Whatever is wrong with a stored field, loading refuses it or scoring stays sound."""

import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from pilah.models.fitted import Recipe, fit
from pilah.models.registry import dump_classifier, load_classifier
from pilah.notices import collecting
from tests.support import mixed_table, rows_of


def damaged(node):
    """Copies of a JSON value, each with one part changed."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from (node | {key: other} for other in damaged(value))
    elif isinstance(node, list) and node:
        yield from ([], node[1:], node + node[-1:], node[::-1], [node])
        for place in {0, len(node) - 1}:
            yield from ([*node[:place], x, *node[place + 1 :]] for x in damaged(node[place]))
    else:
        yield from (None, -1, 0, "y", "plan", "AGE", [1.0])


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("naive_bayes", {}),
        ("naive_bayes", {"numeric": "bins"}),
        ("lda", {}),
        ("qda", {}),
        ("bayes_net", {}),
    ],
)
def test_damage_is_refused_or_harmless(kind, settings):
    data = mixed_table(300, nulls=0.1).with_columns(note=pl.format("on {} plan", "plan"))
    with collecting():
        fitted = fit(Recipe(kind=kind, settings=settings), rows_of(data, kinds={"note": "text"}))
    spec, batch = fitted.classifier.spec, fitted.spec.encode(data.head(40))
    loaded = []
    documents = list(damaged(json.loads(json.dumps(dump_classifier(fitted.classifier)))))
    for document in documents:
        with suppress(ValueError):
            loaded.append(load_classifier(document, spec))
    assert 0 < len(loaded) < len(documents) / 2
    for model in loaded:
        np.testing.assert_allclose(model.posteriors(batch).sum(axis=0), 1)
        assert model.views()
        assert np.isfinite(list(model.importances().values())).all()
