import csv
import gzip
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilah.errors import InputError
from pilah.notices import collecting
from tests.tables.support import TINY, opened, read, read_warned

CLEAN = "city,n,y\nZürich,1,yes\nKöln,2,no\nOslo,3,no\n"
ROWS = {"city": ["Zürich", "Köln", "Oslo"], "n": [1, 2, 3], "y": ["yes", "no", "no"]}


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n  \n", "\n,,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("s\n", "s,\n"),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace(",yes", ', "yes"'),
        CLEAN.rstrip(),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(saved, content):
    assert read(saved(content)).to_dict(as_series=False) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "Sales, by city\n\n" + CLEAN.replace(",", ";"),
        "Sales,,\n,,\n" + CLEAN,
        '"Sales\nby city"\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + "Total,6,\n",
        CLEAN + "\n(3 rows)\n",
    ],
)
def test_titles_and_footers_are_skipped_aloud(saved, content):
    frame, warnings = read_warned(saved(content))
    assert frame.to_dict(as_series=False) == ROWS
    assert "Skipped" in warnings


def test_gzip_and_named_encodings(saved):
    assert read(saved(gzip.compress(CLEAN.encode()), "t.csv.gz")).to_dict(as_series=False) == ROWS
    assert read(saved("a\nЖук\n".encode("cp1251")), encoding="cp1251").item() == "Жук"


def test_the_first_accent_may_come_late(saved):
    content = "a\n" + ("x" * 99 + "\n") * 11_000 + "Zürich\n"
    assert read(saved(content.encode("cp1252")))[-1, 0] == "Zürich"


def test_a_file_with_no_header(saved):
    path = saved("|a comment\n25, Private, <=50K.\n38, ?, >50K.\n40, Private, >50K.\n\n", "a.test")
    with collecting(), pytest.raises(InputError, match=r"no header.*--columns"):
        read(path)
    frame, _ = read_warned(path, columns="age, work, class")
    assert frame.rows()[:2] == [(25, "Private", "<=50K."), (38, None, ">50K.")]
    with collecting(), pytest.raises(InputError, match=r"gives 2 names.*3 fields"):
        read(path, columns=["age", "work"])
    with pytest.raises(InputError, match="no header"):
        read(saved("p,x,s\ne,x,s\np,b,y\n"))


def test_names_given_for_a_file_that_has_a_header(saved):
    assert read(saved(CLEAN), columns="CITY,n,y").height == 3
    assert read(saved(CLEAN), columns="a,b,c", header_row=1).row(0) == ("Zürich", 1, "yes")
    with pytest.raises(InputError, match="--header-row 1"):
        read(saved(CLEAN), columns="a,b,c")


@pytest.mark.parametrize("header", ["0,1,2", "id,2019,2020", "*,^a$,len", "a,A,b  c"])
def test_unusual_names_are_still_names(saved, header):
    frame = read(saved(f"{header}\n5,7,9\n6,8,3\n"))
    assert (frame.columns, frame.row(0)) == (header.split(","), (5, 7, 9))


def test_a_column_without_a_name_is_left_out_aloud(saved):
    frame, warnings = read_warned(saved(",x\n0,a\n1,b\n"))
    assert frame.to_dict(as_series=False) == {"x": ["a", "b"]}
    assert "column 1" in warnings


def test_a_row_is_kept_when_only_its_needed_cells_are_empty(saved):
    assert read(saved("a,b\n1,x\n,y\n,\n"), needed=["a"]).rows() == [(1,), (None,)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,,,d\n1,2,3,4\n5,6,7,8\n", {}, "row 1 or row 2"),
        ("a,a\n1,2\n", {}, "More than one column"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "Row 2 .* has 2 fields, not 3"),
        ("a,b\n1,x\n2,y,z\n3,x\n", {}, "Row 2 .* more fields"),
        ("a,b\n1,x\n2,y,z\n3,x\n4,x,z,z,z\n", {}, "Row 2 .* more fields"),
        ('a,b\n1,x\n2,"y\n3,x\n4,y\n', {}, "quote"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        (CLEAN, {"encoding": "klingon"}, "no encoding"),
        (CLEAN, {"header_row": 9}, "only 4 rows"),
        (CLEAN, {"query": "SELECT 1"}, "DuckDB file"),
    ],
)
def test_refusals(saved, content, options, message):
    with pytest.raises(InputError, match=message):
        read(saved(content), **options)


WORDS = st.from_regex(r'[Zéüß€][a-zéü ,;|\t\n"\'<]{0,8}[a-z]', fullmatch=True)
RECORDS = st.tuples(
    st.integers(-(2**62), 2**62), st.floats(-1e9, 1e9), WORDS, st.dates(), st.booleans()
)


@given(
    records=st.lists(RECORDS, min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_a_csv_writer_saves_comes_back(
    tmp_path_factory, records, separator, end, quoting, encoding
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([("n", "x", "word", "day", "flag"), *records])
    path = tmp_path_factory.mktemp("saved") / "t.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert read(path, decimal="point").rows() == records


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*'a1,;" \n\r.-\0é', "\n1,2", "1/2/2024", "NA"]), max_size=30))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("noise") / "t.csv"
    path.write_text("".join(pieces), "utf-8")
    try:
        frame, _ = read_warned(path)
    except InputError as error:
        assert "t.csv" in str(error)
    else:
        assert frame.width and frame.height < max(len(path.read_text("utf-8").splitlines()), 1)


def test_the_memory_limit_changes_nothing(saved):
    lines = (f"{n},{'' if n < 900 else n / 4},v{n % 5}" for n in range(1500))
    path = saved("n,x,t\n" + "\n".join(lines))
    assert read(path, resources=TINY).equals(read(path))
    assert opened(path, TINY).fingerprint() == opened(path).fingerprint()
    assert opened(path).schema.dtypes() == [pl.Int64, pl.Float64, pl.String]
