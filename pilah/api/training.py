"""The steps from a labelled table to a model, shared by `pilah.fit` and the training flow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import Any

import numpy as np
import polars as pl

from pilah.api.cluster import resources_for
from pilah.api.expected import Marks, operand_marks, table_types
from pilah.api.mistyped import warn_of_lost_marks, warn_of_strangers, warn_of_text, warn_of_twins
from pilah.api.model import Model
from pilah.columns import Batch, derived
from pilah.columns.names import loose
from pilah.errors import InputError
from pilah.evaluation.leaks import warn_of_leaks
from pilah.evaluation.selection import Fold, leaderboard, plan_folds, trial
from pilah.jobs.train import FitJob, TrainJob
from pilah.jobs.validation import validated
from pilah.models import fitted
from pilah.models.fitted import Recipe
from pilah.notices import progress, warn
from pilah.resources import Resources
from pilah.rows import Labelled, Roles, Split, labelled_rows, split_table
from pilah.tables import Reading, Source, open_table
from pilah.tables.location import parse_location

_FLOW_ONLY = TrainJob.model_fields.keys() - FitJob.model_fields.keys() | {"test_size", "workspace"}


@dataclass(frozen=True)
class Divided(Labelled):
    """Training and test rows, with what a model must know to read a file as its table was read."""

    operand_marks: Marks


def fit(data: object, target: str, model: str | list[str] = "auto", **options: Any) -> Model:
    """Train on every row of a table or a frame.

    Options are those of `pilah train`, such as `key` and `ignore`, or settings of the kind, such
    as `max_depth`. Several kinds, or a `grid`, are compared by cross-validation.
    """
    if refused := sorted(options.keys() & _FLOW_ONLY):
        raise InputError(
            f"pilah.fit trains on every row and stores nothing, so it has no {refused[0]!r}. "
            "To split, test and store a model, use pilah.flows.train or `pilah train`."
        )
    options = {n: v.item() if isinstance(v, np.generic) else v for n, v in options.items()}
    own = {name: options.pop(name) for name in FitJob.model_fields if name in options}
    own |= {"target": target, "model": model, "settings": own.get("settings", {}) | options}
    job = validated(FitJob, own | {"test_size": 0})
    # Listing the recipes also reports a misspelt setting before the table is read.
    if len(job.recipes()) == 1 and job.cv:
        raise InputError(
            "pilah.fit cross-validates only to choose among candidates. To measure one model, "
            "use pilah.flows.train or `pilah train --cv`."
        )
    with resources_for(job) as resources:
        return fit_table(open_training_table(data, job, resources), job, resources)


def fit_table(table: Source, job: FitJob, resources: Resources) -> Model:
    rows, (recipe, *rivals) = divide(table, job, resources), job.recipes()
    if rivals:
        recipe = leaderboard(starmap(trial, plan_trials(job, rows)), job.rank_by).winner
    return build(recipe, rows)


def open_training_table(data: object, job: FitJob, resources: Resources) -> Source:
    operands = (name for sql in job.derive.values() for name in derived.inputs(sql))
    roles = filter(None, [job.target, *job.key, *job.group, job.time, job.weight, *operands])
    read_anyway = set(map(loose, roles))
    unused = [name for name in job.ignore if loose(name) not in read_anyway]
    named = [*job.order, *(name for name, kind in job.kinds.items() if kind != "continuous")]
    return open_table(
        data,
        job.part(Reading),
        resources=resources,
        verbatim=[*job.key, *job.group],
        nominal=named,
        unneeded=unused,
    )


def open_test_table(data: str, job: FitJob, training: Source, resources: Resources) -> Source:
    """The separate test table, read as the training table was."""
    reading = job.part(Reading).model_copy(update={"query": None})
    # Finding the training table's values takes a pass over it, and only a text reader needs them.
    types = table_types(training, resources) if parse_location(data).untyped else training.schema
    return open_table(data, reading, resources=resources, expect=types, needed=list(types))


def warn_of_shared_keys(
    training: Source, test: Source, key: Sequence[str], resources: Resources
) -> None:
    """A test table that repeats training rows measures memory, not prediction."""
    from pilah.tables.outputs.keys import found_among  # It needs DuckDB, which is slow to load.

    def keys(table: Source) -> Iterator[pl.DataFrame]:
        names = [*dict.fromkeys(map(table.find, key))]
        return (part.read(names) for part in table.parts(resources.rows_per_part(len(names))))

    keyed = key and set(map(loose, key)) <= set(map(loose, test.schema))
    if not (keyed and training.height and test.height):
        return
    if shared := found_among(keys(test), keys(training), resources).sum():
        warn(
            f"{shared:,} of the {test.height:,} test rows have a key that training has too. "
            "If they are the same records, the metrics flatter the model."
        )


def divide(table: Source, job: FitJob, resources: Resources, test: Source | None = None) -> Divided:
    """The training and test rows. With a separate test table, all of the first one trains."""
    progress(f"Learning the columns of {table.name}")
    split = job.part(Split).model_copy(update={"test_size": 0} if test else {})
    sides = split_table(table, job.part(Roles), split, resources)
    rows = Divided(**vars(sides), operand_marks=operand_marks(table, sides.train.spec, resources))
    warn_of_lost_marks(table, job.derive)
    warn_of_text(table, rows.sample, rows.verdicts)
    warn_of_twins(rows.train.spec.target)
    if test is None:
        return rows
    for name in rows.train.spec.inputs():
        test.find(name)  # Now, not after the wait for training.
    warn_of_strangers(test, rows.train.spec.columns)
    return replace(
        rows,
        test=labelled_rows(test, rows.train.spec, resources),
        held_out=lambda spec, share: labelled_rows(test, spec, resources),
    )


def plan_trials(job: FitJob, rows: Labelled) -> list[tuple[Recipe, Fold]]:
    """Every candidate on every fold of the training rows, or nothing if there is no call to."""
    if (count := job.folds) is None:
        return []
    return list(product(job.recipes(), plan_folds(rows.train, count, by_time=bool(job.time))))


def build(recipe: Recipe, rows: Divided) -> Model:
    progress(f"Training {recipe.label} on {rows.train.height:,} rows")
    warn_of_leaks(rows.train)
    built = fitted.fit(recipe, rows.train)
    cells = {name: built.spec[name].encode(rows.sample[name]) for name in built.features}
    decided = built.score(Batch(rows.sample.height, cells)).decided
    counts = np.bincount(decided, minlength=len(built.spec.classes))
    return Model(built, rows.key, tuple(counts.tolist()), rows.operand_marks)
