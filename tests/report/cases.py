"""Tables and models that are awkward to show, shared by the tests of each form."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import numpy as np
import polars as pl

from pilah.models.decision import Decision
from pilah.models.fitted import Fitted, Recipe, fit
from pilah.models.preparation import Preparation
from pilah.models.trees.tree import Tree
from tests.support import mixed_table, rows_of

HOSTILE = [
    "<script>alert(1)</script>",
    "O'Neil\"; DROP TABLE t; --",
    "a|b `c` *d* [e](f) $x^{$ \\",
    "\x1b[31mred\nline",
    "日本語 %%{init}%% {{7*7}} _1_x",
    "",
]


def model(data, kind, settings=None, prepare=None, decide=None, **roles):
    recipe = Recipe(kind=kind, settings=settings or {}, prepare=prepare or {}, decide=decide or {})
    return fit(recipe, rows_of(data, **roles))


def hostile_table(rows=240):
    """Names, values and classes that some medium would take for its own syntax."""
    rng = np.random.default_rng(0)
    a, b, x = rng.integers(0, 6, rows), rng.integers(0, 6, rows), rng.integers(0, 50, rows)
    label = np.where(x > 35, 3, np.where(b > 3, 5, a % 3))
    texts = np.array(HOSTILE)
    columns = {HOSTILE[0]: texts[a], HOSTILE[1]: texts[b], HOSTILE[2]: x, "y": texts[label]}
    return pl.DataFrame(columns)


def typed_table(rows=300):
    """One column of each type, every one of which bears on the label."""
    rng = np.random.default_rng(1)
    draws = rng.integers(0, 20, (11, rows)).tolist()
    start = datetime(1969, 12, 25, 3, 30)
    columns = {
        "day": [date(1969, 11, 1) + timedelta(days=9 * n) for n in draws[0]],
        "moment": [start + timedelta(hours=31 * n, microseconds=n) for n in draws[1]],
        "zoned": [start.replace(tzinfo=UTC) + timedelta(hours=7 * n) for n in draws[2]],
        "clock": [time(n, 30) for n in draws[3]],
        "wait": [timedelta(minutes=100 * n) for n in draws[4]],
        "price": pl.Series([Decimal(n) / 10 for n in draws[5]], dtype=pl.Decimal(8, 2)),
        "narrow": pl.Series([n / 10 for n in draws[6]], dtype=pl.Float32),
        "huge": [2**60 + n for n in draws[7]],
        "flag": [n > 9 for n in draws[8]],
        "size": pl.Series([n // 7 for n in draws[9]])
        .replace_strict({0: "small", 1: "medium", 2: "large"})
        .cast(pl.Enum(["small", "medium", "large"])),
        "grade": [n // 4 for n in draws[10]],
    }
    holed = [
        pl.select(pl.when(pl.Series(rng.random(rows) > 0.05)).then(cells).alias(cells.name))
        for cells in pl.DataFrame(columns)
    ]
    label = np.sum(draws, axis=0) > 104
    return pl.concat(holed, how="horizontal").with_columns(y=label)


def notes_table(rows=120):
    rng = np.random.default_rng(2)
    label = rng.integers(0, 2, rows)
    common = ["the", "order", "was", "Zürich", "again", "today", "parcel", "ΟΔΟΣ"]
    telling = [["great", "thanks"], ["refund", "broken"]]
    notes = [" ".join([*rng.choice(common, 5), rng.choice(telling[y])]) + "." for y in label]
    return pl.DataFrame({"note": [None, *notes[1:]], "y": np.array(["fine", "angry"])[label]})


def tree_model(data, **arrays):
    """A tree given by its arrays, over the spec of some rows."""
    spec = rows_of(data).spec
    tree = Tree(spec=spec, gain=np.ones(len(arrays["column"])), **arrays)
    return Fitted(Recipe(kind="cart"), spec, Preparation(), tree, Decision())


@cache
def deep_model(depth=3000):
    """Each node splits off one value of x, and the labels alternate."""
    data = {"x": range(depth + 1), "y": ["ab"[x % 2] for x in range(depth + 1)]}
    inner = np.array([True, *[False, True] * (depth - 1), False, False])
    counts = np.zeros((len(inner), 2))
    counts[~inner] = np.eye(2)[np.arange(depth + 1) % 2]
    counts[inner] = np.cumsum(counts[~inner][::-1], axis=0)[::-1][:-1]
    ones = inner.astype(int)
    tests = {"key_count": ones, "keys": np.arange(depth) + 0.5, "branches": np.zeros(depth, int)}
    return tree_model(data, column=ones - 1, fanout=2 * ones, default=ones, counts=counts, **tests)


@cache
def wide_model():
    """More than 5,000 leaves, grown on labels that are noise."""
    data = mixed_table(10_000, nulls=0.05)
    noise = np.random.default_rng(3).integers(0, 3, data.height)
    return model(data.with_columns(y=noise), "cart", {"prune": "none", "min_leaf": 1})


_FULL = {"prune": "none", "min_leaf": 1}
_PREPARED = {"date_parts": True, "group_rare": 55, "impute": "median", "scale": "standard"}
_DERIVED = {
    "ratio": "amount / (age - 30)",
    "band": "CASE WHEN age > 50 AND plan IN ('pro', 'O''Neil') THEN upper(region) ELSE 'x' END",
    "size": "ln(amount - 90) + sqrt(age - 20) * -1.5",
    "match": "plan LIKE 'p%' OR age % 2 = 0",
    "whole": "CASE WHEN age > 25 THEN CAST(age / 4 AS int) END",
}
_DATED = {"gap": "moment - zoned2", "hour": "extract(hour FROM zoned)", "since": "day - due"}


def _mixed(classes=3):
    return mixed_table(classes=classes, nulls=0.08)


def _dated():
    data = typed_table()
    return data.with_columns(zoned2=pl.col("moment").reverse(), due=pl.col("day").reverse())


def _many_values():
    codes = np.random.default_rng(4).integers(0, 90, 600)
    return pl.DataFrame({"shop": [f"s'{code}\\" for code in codes], "y": codes % 3 * 10})


SCORABLE = {
    "binary tree": lambda: (_mixed(), "cart", {"settings": _FULL}),
    "multiway tree": lambda: (_mixed(), "id3", {}),
    "one leaf": lambda: (_mixed(), "cart", {"settings": {"max_depth": 0}}),
    "rule list": lambda: (_mixed(), "rules", {}),
    "gaussians": lambda: (_mixed(), "naive_bayes", {}),
    "weighted bins": lambda: (
        _mixed(),
        "naive_bayes",
        {"settings": {"numeric": "bins", "weighted": True}},
    ),
    "ruled out": lambda: (
        pl.DataFrame({"a": list("ppqq"), "b": list("rrss"), "y": [0.5, 0.5, 0.5, 2.0]}),
        "naive_bayes",
        {"settings": {"smoothing": 0}},
    ),
    "words": lambda: (notes_table(), "naive_bayes", {}),
    "many values": lambda: (_many_values(), "naive_bayes", {}),
    "hostile tree": lambda: (hostile_table(), "c45", {}),
    "hostile scorecard": lambda: (hostile_table(), "naive_bayes", {}),
    "typed tree": lambda: (typed_table(), "cart", {"settings": _FULL}),
    "typed scorecard": lambda: (typed_table(), "naive_bayes", {}),
    "typed values": lambda: (
        typed_table().select("day", "zoned", "clock", "price", "narrow", "grade", y="day"),
        "naive_bayes",
        {"kinds": dict.fromkeys(["day", "zoned", "clock", "price", "narrow", "grade"], "nominal")},
    ),
    "prepared tree": lambda: (typed_table(), "cart", {"settings": _FULL, "prepare": _PREPARED}),
    "prepared scorecard": lambda: (typed_table(), "naive_bayes", {"prepare": _PREPARED}),
    "components": lambda: (_mixed(), "naive_bayes", {"prepare": {"pca": 2}}),
    "derived": lambda: (_mixed(), "naive_bayes", {"derive": _DERIVED, "ignore": ["region"]}),
    "derived dates": lambda: (_dated(), "naive_bayes", {"derive": _DATED}),
    "costs": lambda: (
        _mixed(),
        "naive_bayes",
        {"decide": {"costs": {"c0": 5, "c1": {"c2": 3}}, "calibrate": True, "reject": 0.6}},
    ),
    "threshold": lambda: (_mixed(2), "naive_bayes", {"decide": {"threshold_for_recall": 0.95}}),
    "calibrated tree": lambda: (
        _mixed(2),
        "cart",
        {"decide": {"threshold": 0.2, "calibrate": True, "reject": 0.8}},
    ),
}
"""Models that can be written as SQL: each one's table, kind and options."""


@cache
def scorable(name):
    data, kind, options = SCORABLE[name]()
    return data, model(data, kind, **options)
