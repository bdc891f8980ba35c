from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.errors import InputError
from tests.support import fitted_on, mixed_table, posteriors


def net(data, **settings):
    return fitted_on(data, "bayes_net", **settings)


def links(fitted):
    return {frozenset(edge) for edge in fitted.classifier.views()[0].edges if "y" not in edge}


def chain(rows=3000):
    """a → b → c, each a noisy copy of the last, and d on its own."""
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.5
    a, b, c, d = (y ^ (rng.random(rows) < 0.2) for _ in range(4))
    b = np.where(rng.random(rows) < 0.7, a, b)
    c = np.where(rng.random(rows) < 0.7, b, c)
    return pl.DataFrame({"c": c, "a": a, "d": d, "b": b, "y": y})


def enumerated(data, structure, row):
    """The posterior from summing the whole joint distribution, with frequencies for tables."""
    joint = np.zeros(2)
    for values in product(*([0, 1] if row.get(name) is None else [row[name]] for name in data)):
        world, probability = dict(zip(data, values, strict=True)), 1.0
        for name, parents in structure.items():
            alike = np.all(
                [data[parent] == world[parent] for parent in parents] + [data[name] < 2], axis=0
            )
            probability *= (data[name][alike] == world[name]).mean()
        joint[world["y"]] += probability
    return joint / joint.sum()


@given(seed=st.integers(0, 10_000))
def test_any_structure_with_any_holes_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(list("abcdy")).tolist()
    structure = {n: [p for p in order[:i] if rng.random() < 0.6] for i, n in enumerate(order)}
    worlds = np.array(list(product([0, 1], repeat=5))).repeat(rng.integers(1, 9, 32), axis=0)
    data = dict(zip("abcdy", worlds.T, strict=True))
    asked = [{name: [0, 1, None][rng.integers(3)] for name in "abcd"} for _ in range(5)]
    fitted = net(pl.DataFrame(data).cast(pl.Boolean), structure=structure, smoothing=0)
    expected = [enumerated(data, structure, row) for row in asked]
    np.testing.assert_allclose(posteriors(fitted, asked), expected)


def test_a_chain_is_found():
    found = links(net(chain()))
    assert {frozenset("ab"), frozenset("bc")} <= found
    assert frozenset("ac") not in found


def test_the_order_of_columns_changes_nothing():
    data = chain()
    np.testing.assert_allclose(
        posteriors(net(data), data), posteriors(net(data.select(reversed(data.columns))), data)
    )


def test_columns_that_matter_only_together_are_linked():
    a, b = np.random.default_rng(0).normal(size=(2, 2000))
    data = {"a": a, "b": b, "y": a * b > 0}
    assert (posteriors(net(data), data).argmax(axis=1) == data["y"]).mean() > 0.9


def test_with_no_links_it_is_naive_bayes():
    data = mixed_table(nulls=0.2)
    expected = posteriors(fitted_on(data, "naive_bayes", numeric="bins", discretise="width"), data)
    np.testing.assert_allclose(
        posteriors(net(data, structure={}, discretise="width"), data), expected
    )


def test_a_structure_that_omits_the_target_augments_naive_bayes():
    edges = net(chain(), structure={"B": ["a"]}).classifier.views()[0].edges
    assert set(edges) == {("a", "b"), *(("y", name) for name in "abcd")}


def test_a_structure_that_names_the_target_uses_only_its_columns():
    fitted = net(chain(), structure={"y": ["a"], "d": ["y"]})
    assert fitted.features == ("a", "d")
    titles = [view.title for view in fitted.classifier.views()[1:]]
    assert titles == ["P(y | a)", "P(a)", "P(d | y)"]
    for view in fitted.classifier.views()[1:]:
        assert [sum(row[-2:]) for row in view.rows] == pytest.approx([1] * len(view.rows))


def test_hundreds_of_children_of_a_missing_cell_do_not_underflow():
    cells = np.random.default_rng(0).integers(0, 9, (200, 400)).astype(str)
    data = pl.DataFrame(cells).with_columns(y=pl.int_range(200) % 2)
    fitted = net(data, structure={name: ["column_0"] for name in data.columns[1:-1]})
    found = posteriors(fitted, data.with_columns(column_0=None))
    assert found.argmax(axis=1).tolist() == data["y"].to_list()


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ({"a": ["b"], "b": ["a"]}, "has a cycle"),
        ({"a": ["a"]}, "has a cycle"),
        ({"a": ["bb"]}, "no column 'bb'.*Did you mean 'b'"),
    ],
)
def test_bad_structures_are_refused(structure, message):
    with pytest.raises(InputError, match=message):
        net(chain(100), structure=structure)


def test_a_structure_too_dense_for_exact_inference_is_refused():
    data = pl.DataFrame(np.random.default_rng(0).random((50, 40)) < 0.5)
    with pytest.raises(InputError, match="too densely linked"):
        net(data.with_columns(y=pl.int_range(50) % 2), structure={"y": data.columns})
