import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilah import limits
from pilah.errors import InputError
from pilah.jobs.documents import parse_yaml, read_yaml

DOCUMENTS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**20), 10**20)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters(max_codepoint=0xD7FF), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text("ab<", max_size=2), inner, max_size=4)
    ),
)
SCRAPS = [
    *"[]{}:,-?#|>'\"\n\t\x00é",
    " ",
    ": ",
    "- ",
    "&a ",
    "*a ",
    "<<",
    "!",
    "---",
    "1",
    "x",
    "_",
]


@given(DOCUMENTS)
def test_json_reads_as_json_does(document):
    assert parse_yaml(json.dumps(document), "the file") == document


@settings(max_examples=400)
@given(st.lists(st.sampled_from(SCRAPS), max_size=14).map("".join) | st.binary(max_size=12))
def test_anything_is_read_as_plain_data_or_refused_plainly(content):
    with contextlib.suppress(InputError):
        assert json.dumps(parse_yaml(content, "the file"))


def test_labels_codes_and_dates_stay_text():
    text = "[yes, no, NO, on, 0870, 6:30, 2024-01-02, 1e-3, 10_000, true, null]"
    expected = ["yes", "no", "NO", "on", "0870", "6:30", "2024-01-02", 0.001, 10_000, True, None]
    assert parse_yaml(text, "the file") == expected


def test_aliases_and_merges_work():
    document = parse_yaml("a: &shared {x: 1, y: 2}\nb: {<<: *shared, y: 3}", "the file")
    assert document["b"] == {"x": 1, "y": 3}


def test_nesting_is_allowed_up_to_the_limit():
    assert parse_yaml("[" * limits.NESTING + "]" * limits.NESTING, "the file")


def chained(levels, width):
    lines = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(levels))
    return "\n".join(["a0: &a0 [x]", *lines])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: 'a' is given twice"),
        ("a: [1, 2\nb: 3", "line 2"),
        ("[" * (limits.NESTING + 1), "nests more than"),
        (chained(limits.NESTING, 1), "nests more than"),
        (chained(9, 9), "aliases expand past"),
        ("&a [*a]", "refers to nothing"),
        ("a: !!python/name:len", "tags"),
        ("#" * (limits.YAML_BYTES + 1), "larger than"),
        (b"PAR1\x00\xff", "not YAML text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_say_why(content, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(content, "the file")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml: No such file"):
        read_yaml(tmp_path / "absent.yaml")
