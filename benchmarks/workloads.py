"""Seeded synthetic tables."""

from collections.abc import Callable
from itertools import chain, product
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from benchmarks.names import KEY, TARGET, TEXT

_ROWS_PER_GROUP = 250_000

Generator = Callable[[int, np.random.Generator], pl.DataFrame]


def _named(prefix: str, codes: np.ndarray) -> pl.Series:
    return pl.Series([f"{prefix}{code}" for code in range(codes.max() + 1)]).gather(codes)


def _noisy(labels: np.ndarray, classes: int, share: float, rng: np.random.Generator) -> pl.Series:
    shift = rng.integers(1, classes, len(labels)) * (rng.random(len(labels)) < share)
    return _named("c", (labels + shift) % classes)


def loans(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    """Six numeric and three nominal columns after Agrawal et al. (1993), with 5% label noise."""
    salary, loan = rng.uniform(20e3, 150e3, rows), rng.uniform(0, 500e3, rows)
    commission = np.where(salary >= 75e3, 0, rng.uniform(10e3, 75e3, rows))
    age, years = rng.integers(20, 81, rows), rng.integers(1, 31, rows)
    education, car, zipcode = (rng.integers(0, values, rows) for values in (5, 20, 9))
    house = (zipcode + 1) * rng.uniform(50e3, 150e3, rows)
    equity = 0.1 * house * np.maximum(years - 20, 0)
    disposable = 0.67 * (salary + commission) - 5e3 * education - 0.2 * loan + 0.2 * equity - 10e3
    return pl.DataFrame(
        {
            "salary": salary,
            "commission": commission,
            "age": age,
            "education": _named("level", education),
            "car": _named("make", car),
            "zipcode": _named("zone", zipcode),
            "house_value": house,
            "house_years": years,
            "loan": loan,
            TARGET: _noisy((disposable > 0).astype(int), 2, 0.05, rng),
        }
    )


def _floats(rows: int, columns: int, classes: int, rng: np.random.Generator) -> pl.DataFrame:
    x = rng.normal(size=(columns, rows))
    signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + 0.5 * x[4:8].sum(axis=0)
    labels = np.clip((classes * (0.5 + signal / 8)).astype(int), 0, classes - 1)
    features = {f"x{index}": cells for index, cells in enumerate(x)}
    return pl.DataFrame(features | {TARGET: _noisy(labels, classes, 0.05, rng)})


def sensors(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    """28 floats, of which eight matter."""
    return _floats(rows, 28, 2, rng)


def _nominal(rows: int, sizes: list[int], classes: int, rng: np.random.Generator) -> pl.DataFrame:
    codes = [rng.integers(0, size, rows) for size in sizes]
    effects = np.random.default_rng(0)  # The same in every stretch of the table.
    scores = rng.gumbel(size=(rows, classes))
    for size, cells in list(zip(sizes, codes, strict=True))[::2]:
        scores += effects.normal(size=(size, classes))[cells]
    features = {f"f{index}": _named("v", cells) for index, cells in enumerate(codes)}
    return pl.DataFrame(features | {TARGET: _named("c", scores.argmax(axis=1))})


def tickets(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    """20 nominal columns of 2 to 100 values, and five classes."""
    return _nominal(rows, np.geomspace(2, 100, 20).round().astype(int).tolist(), 5, rng)


def half_null(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    table = loans(rows, rng)
    features = table.drop(TARGET)
    holed = [cells.scatter(np.flatnonzero(rng.random(rows) < 0.5), None) for cells in features]
    return pl.DataFrame([*holed, table[TARGET]])


def messages(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    """Texts of 20 words from 20,000 by Zipf's law. One word in five depends on the class."""
    words, length, classes = 20_000, 20, 5
    labels, shares = rng.integers(0, classes, rows), 1 / np.arange(1, words + 1)
    ranks = rng.choice(words, (length, rows), p=shares / shares.sum())
    codes = (ranks + 100 * labels * (rng.random(ranks.shape) < 0.2)) % words
    vocabulary = pl.Series(map("".join, product("abcdefghijkl", repeat=4)))
    body = pl.concat_str([pl.lit(vocabulary.gather(place)) for place in codes], separator=" ")
    return pl.select(body.alias(TEXT), _named("c", labels).alias(TARGET))


WORKLOADS: dict[str, Generator] = {"loans": loans, "sensors": sensors, "tickets": tickets}
SHAPES: dict[str, Generator] = {
    "1,000 columns": lambda rows, rng: _floats(rows, 1000, 2, rng),
    "100 classes": lambda rows, rng: _floats(rows, 10, 100, rng),
    "50,000 values": lambda rows, rng: _nominal(rows, [50_000, 10, 10, 1000, 5], 2, rng),
    "half null": half_null,
}
_GENERATORS = WORKLOADS | SHAPES | {"messages": messages}


def parquet_file(name: str, rows: int, folder: Path, seed: int = 0) -> Path:
    """The workload as a file, written once, a row group at a time."""
    path = folder / f"{name.replace(' ', '-').replace(',', '')}-{rows}-{seed}.parquet"
    if not path.exists():
        generate, rng = _GENERATORS[name], np.random.default_rng(seed + 1)
        groups = (
            generate(min(_ROWS_PER_GROUP, rows - start), rng).with_row_index(KEY, start).to_arrow()
            for start in range(0, rows, _ROWS_PER_GROUP)
        )
        first, unfinished = next(groups), path.with_suffix(".part")
        text = [field for field, dtype in pl.DataFrame(first).schema.items() if dtype == pl.String]
        with pq.ParquetWriter(unfinished, first.schema, use_dictionary=text) as writer:
            for group in chain([first], groups):
                writer.write_table(group)
        unfinished.replace(path)
    return path
