"""Facts from a Python script."""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

from hookwatch.claude.outputs import UNKNOWN
from hookwatch.claude.shell import HOLE
from hookwatch_shims.doctor.scripts.facts import Facts, JsonPath, Step, printed

_LOADS_STDIN = re.compile(r"json\.loads?\((?:sys\.)?stdin(?:\.buffer)?(?:\.read\(\))?(?: or .*)?\)")
_PATTERN_TEST = re.compile(r"\.(?:search|match|fullmatch|startswith|endswith)\(|(?<! not) in ")
_VARIABLE = re.compile(
    r"""(?:environ(\[|\.get\()|getenv\()["'](\w+)["']\s*(?:\]\s*(=)[^=]|,\s*(\S\S))?"""
)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)


def python_facts(where: str, text: str) -> Facts:
    facts = Facts(where, text, reads_stdin="stdin" in text)
    facts.reads_arguments = bool(re.search(r"\bargv\b|\bargparse\b", text))
    facts.includes = "dotenv" in text
    for _, name, assigned, default in _VARIABLE.findall(text):
        optional = facts.reads_stdin or bool(assigned) or default not in ("", "''", '""')
        facts.note_variable(name, optional=optional)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
        for scope in (node for node in ast.walk(tree) if isinstance(node, _SCOPES)):
            _Scope(facts, scope).read()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Facts(where, text)
    return facts


class _Scope:
    def __init__(self, facts: Facts, scope: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef):
        self._facts = facts
        self._scope = scope
        self._nodes = list(_own_nodes(scope))
        names = [node for node in self._nodes if isinstance(node, ast.Name)]
        self._uses = Counter(node.id for node in names if isinstance(node.ctx, ast.Load))
        self._values: dict[str, list[ast.expr]] = {}
        for node in self._nodes:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self._values.setdefault(node.targets[0].id, []).append(node.value)

    def read(self) -> None:
        self._facts.paths += filter(None, map(self._path, self._nodes))
        block = () if isinstance(self._scope, ast.Module) else (self._scope.lineno,)
        self._statements(self._scope.body, block, on_pattern=False)

    def _statements(self, body: list[ast.stmt], block: tuple[int, ...], on_pattern: bool) -> None:
        for node in body:
            match node:
                case ast.Expr(ast.Call() as call) | ast.Raise(ast.Call() as call):
                    self._facts.steps += self._call(call, block, on_pattern)
                case ast.Return(ast.Constant(int(code))) if self._returns_exit_code():
                    self._facts.steps.append(Step(block, exit=code, on_pattern=on_pattern))
                case ast.If():
                    test = ast.unparse(node.test)
                    fits = bool(_PATTERN_TEST.search(test)) and not test.startswith("not ")
                    self._statements(node.body, (*block, node.lineno), fits)
                    self._statements(node.orelse, (*block, -node.lineno), False)
                case ast.Try():
                    self._statements(node.body, block, on_pattern)
                    for handler in node.handlers:
                        self._statements(handler.body, (-handler.lineno,), False)
                case ast.With():
                    self._statements(node.body, block, on_pattern)
                case ast.For() | ast.While():
                    self._statements(node.body, (*block, node.lineno), False)

    def _returns_exit_code(self) -> bool:
        name = getattr(self._scope, "name", "")
        return bool(re.search(rf"[eE]xit\({name}\(\)\)", self._facts.text))

    def _call(self, call: ast.Call, block: tuple[int, ...], on_pattern: bool) -> Iterator[Step]:
        name = ast.unparse(call.func)
        first = call.args[0] if call.args else ast.Constant(0)
        if name in ("sys.exit", "exit", "SystemExit", "os._exit"):
            code = self._literal(first)
            if isinstance(code, str) or isinstance(first, ast.JoinedStr):
                yield Step(block, _template(first), to_stderr=True)
                code = 1
            called = isinstance(first, ast.Call) and ast.unparse(first) == "main()"
            if not called:
                yield Step(
                    block, exit=code if isinstance(code, int) else UNKNOWN, on_pattern=on_pattern
                )
            return
        files = [ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg == "file"]
        if name == "json.dump" and len(call.args) > 1:
            files, first = [ast.unparse(call.args[1])], ast.Call(call.func, [first], [])
        elif name in ("sys.stdout.write", "sys.stderr.write"):
            files = [name.removesuffix(".write")]
        elif name != "print" or not call.args:
            return
        if files not in ([], ["sys.stdout"], ["sys.stderr"]):
            return
        to_stderr = files == ["sys.stderr"]
        if (
            isinstance(first, ast.Call)
            and first.args
            and ast.unparse(first.func).startswith("json.dump")
        ):
            value = self._literal(first.args[0])
            yield Step(block, HOLE, to_stderr, value if isinstance(value, dict) else None)
        else:
            yield printed(block, _template(first), to_stderr=to_stderr)

    def _literal(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            # A name that is used a second time may be changed by that use.
            case ast.Name(name) if len(self._values.get(name, ())) == 1 == self._uses[name]:
                (value,) = self._values[name]
                return self._literal(value) if isinstance(value, ast.Dict) else UNKNOWN
            case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return {str(self._literal(key)): self._literal(value) for key, value in pairs}
        return UNKNOWN

    def _path(self, node: ast.AST, depth: int = 0) -> JsonPath | None:
        """The part of the payload that an expression stands for."""
        match node:
            case ast.Call(
                ast.Attribute(inner, "get"), [ast.Constant(str(key)), *_]
            ) | ast.Subscript(inner, ast.Constant(str(key)), ast.Load()):
                path = self._path(inner, depth)
                return None if path is None else (*path, key)
            case ast.BoolOp(ast.Or(), [inner, ast.Dict([])]):
                return self._path(inner, depth)
            case ast.Name(name) if depth < 3:
                # `data = {}` is the usual answer to input that doesn't parse.
                values = [v for v in self._values.get(name, ()) if ast.unparse(v) != "{}"]
                return self._path(values[0], depth + 1) if len(values) == 1 else None
            case ast.Call(ast.Attribute(_, "load" | "loads")):
                return () if _LOADS_STDIN.fullmatch(ast.unparse(node)) else None
        return None


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        if not isinstance(child, (*_SCOPES, ast.Lambda)):
            yield child
            yield from _own_nodes(child)


def _template(node: ast.expr) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(map(_template, parts))
        case ast.BinOp(left, ast.Add() | ast.Mod()):
            return _template(left) + HOLE
    return HOLE
