import pytest

from pilah.errors import InputError
from pilah.tables.location import parse_location


@pytest.mark.parametrize(
    ("text", "format", "table"),
    [
        ("loans.parquet", "parquet", None),
        ("data/loans/", "parquet", None),
        ("loans/*.parquet", "parquet", None),
        ("s3://bucket/loans", "parquet", None),
        ("warehouse.duckdb::risk.loans", "duckdb", "risk.loans"),
        ("loans.CSV", "csv", None),
        ("loans.csv.gz", "csv", None),
        ("loans.xlsx::March 2024", "excel", "March 2024"),
    ],
)
def test_ways_to_write_a_table(text, format, table):
    location = parse_location(text)
    assert (location.format, location.table, location.stem) == (format, table, "loans")
    assert str(location) == text


@pytest.mark.parametrize(
    "text", ["", "a.csv::b", "a.jsonl", "ftp://127.0.0.1/a.parquet", "s3://bucket/a.csv"]
)
def test_refusals(text):
    with pytest.raises(InputError):
        parse_location(text)
