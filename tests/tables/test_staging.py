import gc
import pickle

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from pilah.resources import Resources, Scratch
from pilah.tables.fingerprint import digest_rows
from tests.tables.support import opened, whole

SCHEMA = pl.Schema(
    {
        "n": pl.Int128,
        "x": pl.Float64,
        "t": pl.String,
        "l": pl.List(pl.Struct({"b": pl.Binary})),
    }
)
ROWS = st.lists(
    st.tuples(
        st.none() | st.integers(-2, 2),
        st.sampled_from([None, 0.5, float("inf")]),
        st.sampled_from([None, "", "a", "aa"]),
        st.sampled_from([None, [], [{"b": b"a"}], [None, {"b": None}]]),
    ),
    min_size=1,
    max_size=6,
)


@given(ROWS, ROWS, st.integers(1, 4))
def test_a_fingerprint_follows_the_content_and_not_the_cuts(rows, others, size):
    frame, other = (pl.DataFrame(cells, SCHEMA, orient="row") for cells in (rows, others))
    digest = digest_rows(SCHEMA, [frame])
    assert digest_rows(SCHEMA, frame.iter_slices(size)) == digest
    assert (digest_rows(SCHEMA, [other]) == digest) == (rows == others)


def test_moving_a_letter_between_cells_changes_the_fingerprint():
    one, other = (opened(pl.DataFrame({"t": cells})) for cells in (["ab", "c"], ["a", "bc"]))
    assert one.fingerprint() != other.fingerprint()


def test_rows_beyond_the_limit_spill_until_their_last_part_is_dropped(tmp_path):
    frame = pl.DataFrame({"*": range(2000), "0": [f"v{n % 7}" for n in range(2000)]})
    source = opened(frame.lazy(), Resources(memory_limit=10_000, scratch=Scratch(tmp_path)))
    assert len(list(tmp_path.glob("*/*.parquet"))) > 1
    assert whole(source, 100).equals(frame)
    assert source.fingerprint() == opened(frame).fingerprint()

    part = source.parts(100)[7]
    del source
    gc.collect()
    assert pickle.loads(pickle.dumps(part)).read(["*"])[0, 0] == part.offset
    del part
    gc.collect()
    assert not list(tmp_path.iterdir())
