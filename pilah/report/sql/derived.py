"""A derived column's expression, rebuilt from its syntax tree so that it means what it did.

The scorer runs these expressions in polars, where dividing by zero gives infinity and times are
in UTC. No part of the original text is copied into the query.
"""

import json
import re
from math import inf, nan
from typing import Any

import polars as pl

from pilah.columns import Column
from pilah.columns.derived import inputs
from pilah.columns.numbers import EXACT_INTEGERS
from pilah.columns.values import named_type
from pilah.errors import InputError
from pilah.report.sql.dialects import Dialect, double, finite, name, number, refusal
from pilah.tables.database import engine

Node = dict[str, Any]

_COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_DISTINCT_FROM": "IS DISTINCT FROM",
    "COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
}
_OPERATORS = {
    "OPERATOR_NOT": "(NOT {first})",
    "OPERATOR_IS_NULL": "({first} IS NULL)",
    "OPERATOR_IS_NOT_NULL": "({first} IS NOT NULL)",
    "OPERATOR_COALESCE": "coalesce({all})",
    "COMPARE_IN": "({first} IN ({rest}))",
    "COMPARE_NOT_IN": "({first} NOT IN ({rest}))",
}
_INFIX = {
    **{sign: f"({{0}} {sign} {{1}})" for sign in "+-*"},
    "%": "({0} % nullif({1}, 0))",
    "||": "(CAST({0} AS VARCHAR) || CAST({1} AS VARCHAR))",
    "~~": "({0} LIKE {1})",
    "!~~": "({0} NOT LIKE {1})",
    "~~*": "({0} ILIKE {1})",
    "!~~*": "({0} NOT ILIKE {1})",
}
_ALIKE_IN_BOTH = {
    *("abs", "ceil", "ceiling", "floor", "sign", "exp", "pow", "power", "greatest", "least"),
    *("nullif", "lower", "upper", "length", "char_length", "trim", "ltrim", "rtrim", "left"),
    *("right", "substr", "substring", "replace", "starts_with", "strpos", "date_part", "concat"),
}
_TYPES = {
    **dict.fromkeys(["double", "float8"], "DOUBLE PRECISION"),
    **dict.fromkeys(["varchar", "text"], "VARCHAR"),
    **dict.fromkeys(["int", "integer", "bigint", "smallint"], "BIGINT"),
    **{name: name.upper() for name in ("boolean", "date", "timestamp", "time", "interval")},
}
_NARROW_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32)
_AT_ZERO = {"ln": -inf, "log10": -inf, "sqrt": 0.0}


def operand_types(column: Column) -> dict[str, str]:
    names = inputs(column.expression or "")
    if len(names) != len(column.operand_types):
        raise refusal(f"it does not record the types that {column.name!r} is derived from")
    return dict(zip(names, column.operand_types, strict=True))


def translate(column: Column, dialect: Dialect) -> str:
    expression = column.expression or ""
    operands = {name: _operand(name, stored) for name, stored in operand_types(column).items()}
    with engine() as connection:
        parsed = connection.execute("SELECT json_serialize_sql(?)", [f"SELECT {expression}"])
        document = json.loads(parsed.fetchall()[0][0])
    translator = _Translator(expression, dialect, operands)
    if document["error"]:
        raise translator.unknown("its syntax")
    return translator.sql(document["statements"][0]["node"]["select_list"][0])


def _operand(source: str, stored: str) -> str:
    """The column as the scorer hands it to an expression."""
    cell, (dtype, family) = f"source.{name(source)}", named_type(stored)
    if family == "float":
        return finite(double(cell))
    if dtype in _NARROW_INTEGERS:
        return f"CAST({cell} AS BIGINT)"
    if stored == "DatetimeUTC":
        return f"({cell} AT TIME ZONE 'UTC')"
    # As timestamps, two dates differ by a duration and not by a number.
    casts = {"date": "TIMESTAMP", "text": "VARCHAR"}
    return f"CAST({cell} AS {casts[family]})" if family in casts else cell


class _Translator:
    def __init__(self, expression: str, dialect: Dialect, operands: dict[str, str]) -> None:
        self._expression, self._dialect, self._operands = expression, dialect, operands

    def unknown(self, what: str) -> InputError:
        return refusal(
            f"in the derived column {self._expression!r}, {what} has no sure equivalent in "
            f"{self._dialect.title}"
        )

    def sql(self, node: Node) -> str:
        kind, parts = node["type"], [self.sql(child) for child in node.get("children", ())]
        match node["class"]:
            case "COLUMN_REF" if node["column_names"][-1] in self._operands:
                return self._operands[node["column_names"][-1]]
            case "CONSTANT":
                return self._constant(node["literal"])
            case "COMPARISON" if kind in _COMPARISONS:
                return f"({self.sql(node['left'])} {_COMPARISONS[kind]} {self.sql(node['right'])})"
            case "CONJUNCTION":
                return f"({(' AND ' if kind.endswith('AND') else ' OR ').join(parts)})"
            case "OPERATOR" if kind in _OPERATORS:
                rest = ", ".join(parts[1:])
                return _OPERATORS[kind].format(first=parts[0], rest=rest, all=", ".join(parts))
            case "BETWEEN":
                cell, low, high = (self.sql(node[part]) for part in ("input", "lower", "upper"))
                return f"({cell} BETWEEN {low} AND {high})"
            case "CASE":
                return self._case(node)
            case "CAST":
                return self._cast(self.sql(node["child"]), node["type_expr"]["type_name"])
            case "FUNCTION":
                arguments = [self.sql(argument["expression"]) for argument in node["arguments"]]
                return self._call(node["function_name"].lower(), arguments)
        raise self.unknown(kind.lower().replace("_", " "))

    def _constant(self, literal: Node) -> str:
        if literal["kind"].startswith("NULL"):
            return "NULL"
        text = str(literal["text"])
        if literal["kind"] == "STRING":
            return self._dialect.text(text)
        if not re.fullmatch(r"[-+\d.eE]+|true|false", text):
            raise self.unknown(repr(text))
        return double(number(float(text))) if literal["kind"] == "NUMERIC" else text

    def _case(self, node: Node) -> str:
        checks = (
            f"WHEN {self.sql(check['when_expr'])} THEN {self.sql(check['then_expr'])}"
            for check in node["case_checks"]
        )
        return f"CASE {' '.join(checks)} ELSE {self.sql(node['else_expr'])} END"

    def _cast(self, cell: str, type_name: str) -> str:
        if type_name.lower() not in _TYPES:
            raise self.unknown(f"a cast to {type_name}")
        cast = f"CAST({cell} AS {_TYPES[type_name.lower()]})"
        if _TYPES[type_name.lower()] != "BIGINT":
            return cast
        # The scorer drops a fraction, where both engines would round it. Large numbers have none.
        small, whole = f"abs({double(cell)}) < {EXACT_INTEGERS}", f"trunc({double(cell)})"
        return f"CASE WHEN {small} THEN CAST({whole} AS BIGINT) ELSE {cast} END"

    def _call(self, function: str, arguments: list[str]) -> str:
        first = arguments[0] if arguments else ""
        if function in ("+", "-") and len(arguments) == 1:
            return f"({function} {first})"
        if function == "/":
            return self._dialect.quotient(*arguments)
        if function in _INFIX:
            return _INFIX[function].format(*arguments)
        if function in _AT_ZERO:
            return (
                f"CASE WHEN {first} < 0 THEN {number(nan)} WHEN {first} = 0 "
                f"THEN {number(_AT_ZERO[function])} ELSE {function}({double(first)}) END"
            )
        if function == "round" and self._dialect.checkable:
            # The scorer rounds a half to the even digit.
            scale = f"power(10, {arguments[1]})" if arguments[1:] else "1"
            return f"(round_even({double(first)} * {scale}, 0) / {scale})"
        if function in _ALIKE_IN_BOTH or (self._dialect.checkable and function.isidentifier()):
            return f"{function}({', '.join(arguments)})"
        raise self.unknown(f"{function}()")
