"""Text as words: found and counted in polars, by a rule that SQL can repeat."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats
from pilah.columns import Batch
from pilah.models.counting import weigh_groups
from pilah.rows import Rows

_LETTERS = (
    "a-z"
    "\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u05ff"  # Latin, Greek, Cyrillic, Armenian, Hebrew
    "\u0620-\u0963\u0966-\u1fff"  # Arabic, and the scripts of Africa and of south Asia
    "\u3040-\ud7a3"  # Kana, Chinese characters, Hangul
)
WORD = f"[0-9_{_LETTERS}]{{2,}}"
"""A word, in lower-cased text. Plain ranges mean the same in polars, DuckDB and PostgreSQL."""

_ROWS_FOR_VOCABULARY = 200_000
_TEXTS_AT_ONCE = 20_000


def tokens(text: pl.Expr) -> pl.Expr:
    """Each cell's words, as a list."""
    # SQL lowers letter by letter. polars does too, except for these two.
    plain = text.str.replace_many(["İ", "Σ"], ["i", "σ"])
    return plain.str.to_lowercase().str.extract_all(WORD)


def occurrences(cells: Array, vocabulary: Sequence[str] | pl.Series) -> tuple[Array, Array]:
    """For each use of a word of the vocabulary, in order: its row, and its place in there."""
    known = pl.DataFrame({"word": vocabulary}, {"word": pl.String}).with_row_index("code")
    found = _uses(cells).join(known, on="word", maintain_order="left")
    return found["row"].to_numpy(), found["code"].to_numpy()


def count_words(rows: Rows, name: str, most: int) -> tuple[tuple[str, ...], Floats]:
    """The `most` commonest words, sorted, and their weighted uses (classes, words).

    New words never stop coming, so in a large table they are chosen on a sample.
    """
    share = _ROWS_FOR_VOCABULARY / max(rows.height, 1)
    tally = _tally(rows.between((0, share)) if share < 1 else rows, name, None)
    totals = tally.group_by("word").agg(pl.sum("weight"))
    words = totals.sort("weight", "word", descending=[True, False])["word"].head(most).sort()
    if share < 1:
        tally = _tally(rows, name, words)
    tally = tally.join(words.to_frame().with_row_index("code"), on="word")
    counts = np.zeros((len(rows.spec.classes), len(words)))
    counts[tally["label"].to_numpy(), tally["code"].to_numpy()] = tally["weight"].to_numpy()
    return tuple(words), counts


def _uses(cells: Array) -> pl.DataFrame:
    texts = pl.DataFrame({"text": cells.tolist()}, {"text": pl.String}).with_row_index("row")
    words = texts.select("row", word=tokens(pl.col("text")))
    return words.explode("word", empty_as_null=False, keep_nulls=False)


def _tally(rows: Rows, name: str, words: pl.Series | None) -> pl.DataFrame:
    tallies = rows.map(partial(_tally_batch, name, words), [name])
    total = next(tallies)
    for tally in tallies:
        total = _merge([total, tally])
    return total


def _tally_batch(name: str, words: pl.Series | None, batch: Batch) -> pl.DataFrame:
    tallies = []
    for start in range(0, max(batch.height, 1), _TEXTS_AT_ONCE):
        uses = _uses(batch.columns[name][start : start + _TEXTS_AT_ONCE])
        if words is not None:
            uses = uses.join(words.to_frame(), on="word", how="semi")
        users = uses["row"].to_numpy() + start
        # A row's weight counts once per word, so its sums need more room than the rows' do.
        weights = None if batch.weights is None else np.ceil(batch.weights[users] * 4096) / 4096
        groups = weigh_groups({"word": uses["word"], "label": batch.labels[users]}, weights)
        tallies.append(groups.cast({"weight": pl.Float64}).collect())
    return _merge(tallies)


def _merge(tallies: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tallies).group_by("word", "label").agg(pl.sum("weight"))
