"""Reading YAML that a person wrote: within limits, as plain data, and as they meant it."""

import re
from pathlib import Path
from typing import Any

import yaml

from pilah import limits
from pilah.errors import InputError

_TAG = "tag:yaml.org,2002:"
# YAML 1.1 would read the labels `yes` and `no` as booleans, `0870` as octal and `6:30` as 390.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,40})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + tag, re.compile(rf"(?:{text})\Z")) for tag, text in _SCALARS.items()]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _refusal(f"{key.value!r} is given twice", key.start_mark)
                seen.add(key.value)
        return node


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(limits.YAML_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return parse_yaml(content, str(path))


def parse_yaml(content: str | bytes, name: str) -> Any:
    if len(content) > limits.YAML_BYTES:
        raise InputError(
            f"{name} is larger than {limits.YAML_BYTES:,} bytes. Is it the right file?"
        )
    try:
        _measure(content)
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"Cannot read {name}{line}: {error.problem}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{name} is not YAML text: {str(error).splitlines()[0]}.") from error


def _measure(content: str | bytes) -> None:
    """Refuse a document that would be too large or deep with its aliases written out."""
    anchored: dict[str | None, tuple[int, int]] = {}  # The size and depth of each.
    size, opened = 0, []
    deepest = [0]  # Of the document, then of each collection that is still open.
    for event in yaml.parse(content, _Loader):
        if getattr(event, "tag", None):
            raise _refusal("tags such as !!python are not allowed", event.start_mark)
        grown, depth = 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            deepest.append(0)
            grown = 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), depth = opened.pop(), deepest.pop() + 1
            anchored[anchor] = size - start, depth
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = grown, depth = max(len(event.value), 1), 0
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise _refusal(f"*{event.anchor} refers to nothing before it", event.start_mark)
            grown, depth = anchored[event.anchor]
        size, deepest[-1] = size + grown, max(deepest[-1], depth)
        if len(opened) + depth > limits.NESTING:
            raise _refusal(f"it nests more than {limits.NESTING} deep", event.start_mark)
        if size > limits.YAML_BYTES:
            raise _refusal(f"its aliases expand past {limits.YAML_BYTES:,} bytes", event.start_mark)


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
