from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.errors import InputError, PilahError
from pilah.workspace import Entry, ModelStore
from pilah.workspace.history import History, Promotion

NOW = datetime(2025, 1, 1, tzinfo=UTC)
ENTRY = Entry(
    run_id="r", created_at=NOW, kind="cart", target="y", key=(), holdout=None, metrics=None
)


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "models")


def add(store, count=1):
    return [store.add("churn", b"{}", ENTRY) for _ in range(count)]


def test_versions_count_up_and_sort_as_numbers(store):
    added = add(store, 11)
    assert [version.number for version in store.versions("churn")] == list(range(1, 12))
    assert store.find("churn@10") == added[9]
    assert added[9].entry() == ENTRY


def test_a_bare_name_is_the_live_version(store):
    first, _ = add(store, 2)
    with pytest.raises(InputError, match=r"No version of 'churn' is live.*pilah promote churn@2"):
        store.find("churn")
    store.promote(first)
    assert store.find("churn") == first


@pytest.mark.parametrize(
    ("reference", "message"),
    [("chrun", "Did you mean 'churn'"), ("churn@9", "no version '9'"), ("churn@..", "no version")],
)
def test_unknown_references_say_what_exists(store, reference, message):
    add(store)
    with pytest.raises(InputError, match=message):
        store.find(reference)


@pytest.mark.parametrize(
    "name",
    ["../x", "a/b", "a\\b", "/x", ".", "..", ".x", "", "-x", "a@1", "a.json", "a\n", "x" * 300],
)
def test_a_name_is_never_a_path(store, tmp_path, name):
    with pytest.raises(InputError, match="cannot name a model"):
        store.add(name, b"{}", ENTRY)
    assert not list(tmp_path.iterdir())


def test_rollbacks_walk_back_and_only_add_to_the_log(store):
    first, second, _, fourth = add(store, 4)
    for version in (first, second, fourth):
        store.promote(version)
    log = store.folder / "churn" / "promotions.jsonl"
    before = log.read_bytes()
    assert [store.rollback("churn"), store.rollback("churn")] == [second, first]
    with pytest.raises(InputError, match="No version of 'churn' was live before churn@1"):
        store.rollback("churn")
    assert log.read_bytes().startswith(before)
    assert store.history("churn").held
    store.promote(fourth)
    assert not store.history("churn").held


@given(st.lists(st.none() | st.integers(1, 3)))
def test_the_history_behaves_as_a_stack(steps):
    history, stack = History(()), []
    for step in steps:
        if step is None and len(stack) < 2:
            assert history.previous is None
            continue
        stack = stack[:-1] if step is None else stack + [step] * (stack[-1:] != [step])
        action = "promote" if step else "rollback"
        promotion = Promotion(action=action, version=step or history.previous, at=NOW)
        history = History((*history.promotions, promotion))
        assert history.live == stack[-1]


def test_a_run_cannot_promote_over_a_change_that_it_did_not_see(store):
    first, second = add(store, 2)
    seen = store.history("churn")
    store.promote(first)
    assert not store.promote_if_unchanged(second, seen, "r")
    assert store.find("churn") == first


def test_writers_at_once_share_no_number_and_lose_no_promotion(store):
    def write(index):
        version = store.add("churn", b"%d" % index, ENTRY)
        store.promote(version)
        return version

    with ThreadPoolExecutor(4) as pool:
        versions = list(pool.map(write, range(12)))
    assert [int(version.path.read_bytes()) for version in versions] == list(range(12))
    assert sorted(step.version for step in store.history("churn").promotions) == [*range(1, 13)]


def test_a_failed_write_leaves_no_version_and_blocks_no_later_one(store, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(Path, "rename", full)
        with pytest.raises(PilahError, match="No space left"):
            add(store)
    assert store.names() == []
    assert add(store)[0].number == 1
