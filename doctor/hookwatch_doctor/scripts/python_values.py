"""What is known of a value in a Python script, without running it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.scripts.facts import JsonPath
from hookwatch_doctor.shell_parser import COMPUTED

# Markers for a value: stdin or its text; something computed from the payload; the result of
# matching the payload against a pattern.
STDIN, DERIVED, MATCH = object(), object(), object()


@dataclass(frozen=True, slots=True)
class Field:
    """A part of the payload."""

    path: JsonPath


@dataclass(frozen=True, slots=True)
class Dumped:
    """The JSON text of a value."""

    value: Any


@dataclass(frozen=True, slots=True)
class OneOf:
    """The dicts that a function can return."""

    options: list[Any]


def combined(node: ast.AST, values: list[Any]) -> Any:
    """The value of an operation, from the values of its parts."""
    result = derived_from(values)
    match node, values:
        case ast.BinOp(op=ast.Add()), [Dumped() as dumped, "\n"]:
            return dumped
        case ast.BinOp(op=ast.Add() | ast.Mod()), [str(text), _]:
            return text + COMPUTED
        case (ast.BoolOp(op=ast.Or()), [_, first, _]) | (ast.IfExp(), [_, first, {} | None]) if (
            first is STDIN or isinstance(first, Field)
        ):
            return first
        case ast.Compare(ops=[ast.In() | ast.Eq()]), _ if result is DERIVED:
            tests_presence = "" in values or Field(()) in values
            return DERIVED if tests_presence else MATCH
        case ast.UnaryOp(), _ if result is MATCH:
            return DERIVED
    mark_mutated(values)
    return result


def derived_from(values: list[Any]) -> Any:
    if any(value is MATCH for value in values):
        return MATCH
    from_input = any(v is STDIN or v is DERIVED or isinstance(v, Field) for v in values)
    return DERIVED if from_input else UNKNOWN


def merged(values: list[Any]) -> Any:
    if values and all(value is values[0] for value in values):
        return values[0]
    # Scripts often return None or {} when stdin doesn't parse. Keep the payload in that case.
    match [value for value in values if value is not None and value != {}]:
        case [Field() as only]:
            return only
    mark_mutated(values)
    return derived_from(values)


def mark_mutated(values: Iterable[Any]) -> None:
    """Mark each dict as possibly changed, for example by a function that it was passed to."""
    for value in values:
        if isinstance(value, dict):
            value[COMPUTED] = UNKNOWN
        elif isinstance(value, OneOf):
            mark_mutated(value.options)


def known_parts(value: Any, *, nested: bool = False) -> Any:
    """Copy a value, with UNKNOWN in place of every part that is only known at run time."""
    if isinstance(value, OneOf) and not nested:
        return OneOf([known_parts(option) for option in value.options])
    if isinstance(value, dict) and COMPUTED not in value:
        return {key: known_parts(inner, nested=True) for key, inner in value.items()}
    known = value is None or isinstance(value, int | float) or as_text(value) == value
    return value if known and COMPUTED not in str(value) else UNKNOWN


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else COMPUTED
