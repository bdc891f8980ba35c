import pickle

import polars as pl
import pytest

from pilah.errors import InputError, TransientError
from pilah.tables.filesystem import resolve
from tests.tables.s3 import bucket, s3_endpoint  # noqa: F401
from tests.tables.support import opened, read, whole


def put(path, frame):
    filesystem, inner = resolve(path)
    with filesystem.open_output_stream(inner) as file:
        frame.write_parquet(file)


def test_parquet_on_s3_reads_as_it_does_on_disk(bucket, tmp_path):  # noqa: F811
    for year in (2023, 2024):
        frame = pl.DataFrame({"x": [year, 1]})
        put(f"{bucket}/loans/year={year}/0.parquet", frame)
        frame.write_parquet(tmp_path / f"year={year}/0.parquet", mkdir=True)
    for path in ("loans", "loans/", "loans/*/*.parquet"):
        source = opened(f"{bucket}/{path}")
        assert whole(source).equals(read(tmp_path))
        assert source.fingerprint() == opened(tmp_path).fingerprint()

    sent = pickle.dumps(source.parts(1)[-1])
    assert b"test-secret" not in sent
    assert pickle.loads(sent).read(["year"]).item() == 2024

    put(f"{bucket}/loans/year=2024/0.parquet", pl.DataFrame({"x": [2024, 2]}))
    with pytest.raises(TransientError, match="changed while"):
        whole(source)
    with pytest.raises(InputError, match="no file at"):
        opened(f"{bucket}/absent.parquet")


@pytest.mark.parametrize("name", ["AWS_SECRET_ACCESS_KEY", "AWS_REGION"])
def test_s3_is_refused_without_its_settings(bucket, monkeypatch, name):  # noqa: F811
    monkeypatch.delenv(name)
    monkeypatch.delenv("AWS_DEFAULT_REGION", raising=False)
    with pytest.raises(InputError, match=r"set AWS_\w+ in the environment"):
        opened(f"{bucket}/loans")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("", [1, 2, 3]),
        ("/*.parquet", [1]),
        ("/**/*.parquet", [1, 2, 3]),
        ("/s?b", [2, 3]),
        ("/sub/[b].parquet", [2]),
    ],
)
def test_globs_skip_hidden_and_unfinished_files(tmp_path, pattern, expected):
    root = tmp_path / "data [copy]"
    names = ["a", "sub/b", "sub/deep/c", ".partial", "_temporary/d"]
    for number, name in enumerate(names, 1):
        pl.DataFrame({"x": [number]}).write_parquet(root / f"{name}.parquet", mkdir=True)
    (root / "_SUCCESS").touch()
    (root / "notes.txt").touch()
    assert read(f"{root}{pattern}")["x"].to_list() == expected


def test_a_relative_glob_can_be_read_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"x": [1]}).write_parquet("a.parquet")
    source = opened("*.parquet")
    assert source.files == ("a.parquet",)
    sent = pickle.dumps(source.parts(9))
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(sent)[0].read(["x"]).item() == 1


def test_a_delta_table_is_not_read_as_a_folder(tmp_path):
    pl.DataFrame({"x": [1]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        opened(tmp_path)
