"""Analyse a Python script: step through its statements and track what is known of each value."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.scripts.facts import (
    MAX_CALL_DEPTH,
    MAX_STATEMENTS,
    Facts,
    ScriptStep,
    Unreadable,
    printed,
)
from hookwatch_doctor.scripts.python_values import (
    DERIVED,
    MATCH,
    STDIN,
    Dumped,
    Field,
    OneOf,
    as_text,
    combined,
    derived_from,
    known_parts,
    mark_mutated,
    merged,
)
from hookwatch_doctor.shell_parser import COMPUTED

_Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
_VARIABLE = re.compile(
    r"""(?:environ(\[|\.get\()|getenv\()["'](\w+)["']\s*(?:\]\s*(=)[^=]|,\s*(\S\S))?"""
)
_MOVES_STDOUT = re.compile(r"redirect_stdout|(sys\.stdout|\bprint)\s*=[^=]")
_OUTSIDE = re.compile(r"(subprocess|requests|httpx|urllib)\.|urlopen")
_MATCHING = ("search", "match", "fullmatch", "fnmatch", "startswith", "endswith")
# By default, `logging` writes these to stderr.
_LOGGING = ("warning", "warn", "error", "exception", "critical")
_EXITS = ("sys.exit", "exit", "SystemExit", "os._exit")


@dataclass(slots=True)
class _Frame:
    """The variables and the current branch in one function call."""

    names: dict[str, Any]
    block: tuple[int, ...] = ()
    on_input: bool = False
    # Why `sys.exit` wouldn't end the script here, if it wouldn't.
    exit_caught: str = ""
    depth: int = 0
    returned: list[Any] = field(default_factory=list)
    # The function's result is the exit code, as in `sys.exit(main())`.
    exits: bool = False


def python_facts(where: str, text: str) -> Facts:
    facts = Facts(where, text, includes="dotenv" in text)
    facts.reads_stdin = "stdin" in text or "loads(input())" in text
    facts.reads_arguments = bool(re.search(r"\bargv\b|\bargparse\b", text))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
        _Reader(facts, tree).read()
        code = ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Unreadable("doctor can't parse it, or it is too long to follow") from None
    for _, name, assigned, default in _VARIABLE.findall(code):
        optional = facts.reads_stdin or bool(assigned) or default not in ("", "''")
        facts.note_variable(name, optional=optional)
    if "argv[1]" in code:
        facts.note_variable("1", optional=bool(re.search(r"len\((sys\.)?argv|IndexError", code)))
    return facts


class _Reader:
    def __init__(self, facts: Facts, tree: ast.Module) -> None:
        self._facts, self._tree = facts, tree
        self._globals: dict[str, Any] = {}
        self._functions = {node.name: node for node in tree.body if isinstance(node, _Function)}
        self._called: set[ast.AST] = set()
        self._left = MAX_STATEMENTS
        self._stdout_moves = bool(_MOVES_STDOUT.search(facts.text))
        self._untracked = set(_untracked_names(tree))

    def read(self) -> None:
        self._run(self._tree.body, _Frame(self._globals))
        # Also analyse methods and callbacks that we saw no call of, if their name is used.
        for node in ast.walk(self._tree):
            if not isinstance(node, _Function):
                continue
            if node not in self._called and (
                node.name == "__init__" or self._facts.text.count(node.name) > 1
            ):
                self._enter(node, [], {}, _Frame({}, (-node.lineno,)))

    def _run(self, body: list[ast.stmt], at: _Frame) -> None:
        for node in body:
            self._left -= 1
            if self._left < 0:
                raise ValueError("too long to follow")
            returns = len(at.returned)
            self._statement(node, at)
            if len(at.returned) > returns and not isinstance(node, ast.Return):
                # After a conditional `return`, the remaining statements are a branch of their own.
                at = replace(at, block=(*at.block, node.end_lineno or 0, 0))

    def _statement(self, node: ast.stmt, at: _Frame) -> None:
        match node:
            case ast.Assign([*_, target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value, at), at)
            case ast.AugAssign(target, _, value):
                self._assign(target, derived_from([self._value(value, at)]), at)
            case ast.Raise(ast.Call(ast.Name(name), [message])) if self._is_refusal(name, at):
                # An uncaught exception is printed to stderr, with exit 1, like `sys.exit("text")`.
                self._exit(message, at)
            case ast.Expr(value) | ast.Raise(ast.expr() as value):
                self._value(value, at)
            case ast.Return(value) if at.exits:
                self._exit(value or ast.Constant(0), at)
                at.returned.append(None)
            case ast.Return(value):
                result = self._value(value, at) if value else None
                at.returned.append(MATCH if at.on_input and result is True else result)
            case ast.If(test, body, orelse):
                on_input = self._value(test, at) is MATCH
                # We read both branches, so a tested variable must become unknown: in the body of
                # `if mode == "block"`, `mode` can't keep an earlier value of "warn".
                for name in _names_in(test):
                    if isinstance(self._lookup(name, at), str | int | OneOf | None):
                        at.names[name] = UNKNOWN
                self._branch(body, at, node.lineno, on_input=on_input)
                self._branch(orelse, at, -node.lineno)
            case ast.For(target, source, body):
                self._assign(target, derived_from([self._value(source, at)]), at)
                self._branch(body, at, node.lineno)
            case ast.While(_, body):
                self._branch(body, at, node.lineno)
            case ast.With(_, body):
                self._run(body, at)
            case ast.Try(body, handlers, orelse):
                swallows = any(map(_swallows_exit, handlers))
                caught = "a bare `except:` catches it" if swallows else at.exit_caught
                self._run(body, replace(at, exit_caught=caught))
                self._run(orelse, at)
                for handler in handlers:
                    self._branch(handler.body, replace(at, block=()), -handler.lineno)

    def _is_refusal(self, exception: str, at: _Frame) -> bool:
        return at.on_input and exception not in _EXITS and "except" not in self._facts.code

    def _branch(self, body: list[ast.stmt], at: _Frame, line: int, on_input: bool = False) -> None:
        names = dict(at.names)
        self._run(body, replace(at, names=names, block=(*at.block, line), on_input=on_input))
        for name, value in names.items():
            at.names[name] = merged([at.names.get(name, value), value])

    def _assign(self, target: ast.expr, value: Any, at: _Frame) -> None:
        match target:
            case ast.Name(name):
                at.names[name] = value
            case ast.Tuple(targets):
                for inner in targets:
                    self._assign(inner, derived_from([value]), at)
            case ast.Attribute(ast.Name("self"), name) if isinstance(value, Field):
                self._globals[f"self.{name}"] = value
            case ast.Subscript(owner, key):
                changed = self._value(owner, at)
                if isinstance(changed, dict) and isinstance(key, ast.Constant):
                    # The branch may not run, so only text for a new key is taken as certain.
                    is_new = key.value not in changed and isinstance(value, str | dict)
                    changed[str(key.value)] = value if is_new else UNKNOWN
                else:
                    mark_mutated([changed])
                if isinstance(changed, Field) and isinstance(owner, ast.Name):
                    at.names[owner.id] = DERIVED

    def _value(self, node: ast.AST, at: _Frame) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name("stdin") | ast.Attribute(ast.Name("sys"), "stdin"):
                return STDIN
            case ast.Name(name):
                return self._lookup(name, at)
            case ast.Attribute(ast.Name("self"), name):
                return self._lookup(f"self.{name}", at)
            case ast.JoinedStr(parts):
                return "".join(as_text(self._value(part, at)) for part in parts)
            case ast.FormattedValue(inner) | ast.Await(inner) | ast.Attribute(inner, "buffer"):
                return self._value(inner, at)
            case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return {str(self._value(key, at)): self._value(value, at) for key, value in pairs}
            case ast.Subscript(owner, key):
                return self._item(self._value(owner, at), self._value(key, at))
            case ast.Call(ast.Name("input"), []):
                return STDIN
            case ast.Call():
                return self._call(node, at)
        inner_nodes = (n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.operator))
        return combined(node, [self._value(inner, at) for inner in inner_nodes])

    def _lookup(self, name: str, at: _Frame) -> Any:
        value = at.names.get(name, self._globals.get(name, UNKNOWN))
        return derived_from([value]) if name in self._untracked else value

    def _item(self, owner: Any, key: Any) -> Any:
        if isinstance(owner, Field) and isinstance(key, str) and COMPUTED not in key:
            self._facts.paths.append((*owner.path, key))
            return Field((*owner.path, key))
        return owner.get(str(key), UNKNOWN) if isinstance(owner, dict) else derived_from([owner])

    def _call(self, call: ast.Call, at: _Frame) -> Any:
        name = ast.unparse(call.func)
        if name in _EXITS:
            self._exit(call.args[0] if call.args else ast.Constant(0), at)
            return None
        method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        owner = self._value(call.func.value, at) if isinstance(call.func, ast.Attribute) else None
        given = [self._value(argument, at) for argument in call.args]
        named = {keyword.arg: self._value(keyword.value, at) for keyword in call.keywords}
        first = given[0] if given else ""
        if name in self._functions:
            return self._enter(self._functions[name], given, named, at)
        if name in ("print", "json.dump", "sys.stdout.write", "sys.stderr.write"):
            self._print(call, Dumped(known_parts(first)) if name == "json.dump" else first, at)
            return None
        if method in _LOGGING:
            self._facts.steps.append(ScriptStep(at.block, COMPUTED, to_stderr=True))
        if method in ("load", "loads") and first is STDIN:
            return Field(())
        if name == "json.dumps":
            return Dumped(known_parts(first))
        if name == "dict" and not given and None not in named:
            return named
        if method == "get" and isinstance(owner, Field):
            return self._item(owner, first)
        if owner is STDIN and method in ("read", "strip", "decode"):
            return STDIN
        mark_mutated([owner, *given, *named.values()])
        if _OUTSIDE.match(name):
            return UNKNOWN
        if method in ("update", "setdefault") and isinstance(owner, Field):
            self._untracked.add(name.partition(".")[0])
        result = derived_from([owner, *given])
        return MATCH if method in _MATCHING and result is DERIVED else result

    def _enter(
        self,
        function: _Function,
        given: list[Any],
        named: dict[str | None, Any],
        at: _Frame,
        *,
        exits: bool = False,
    ) -> Any:
        self._called.add(function)
        if at.depth >= MAX_CALL_DEPTH:
            mark_mutated([*given, *named.values()])
            return UNKNOWN
        parameters = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
        names = dict.fromkeys(parameters, UNKNOWN)
        names |= zip((parameter.arg for parameter in function.args.args), given, strict=False)
        names |= {name: value for name, value in named.items() if name in names}
        if function.args.kwarg and None not in named:
            names[function.args.kwarg.arg] = {k: v for k, v in named.items() if k not in parameters}
        frame = _Frame(names, at.block, at.on_input, at.exit_caught, at.depth + 1, exits=exits)
        self._run(function.body, frame)
        dicts = [value for value in frame.returned if isinstance(value, dict) and value]
        return OneOf(dicts) if dicts and frame.returned[1:] else merged(frame.returned)

    def _exit(self, argument: ast.expr, at: _Frame) -> None:
        match argument:
            case ast.Call(ast.Name(name), []) if name in self._functions:
                self._enter(self._functions[name], [], {}, at, exits=True)
            case ast.IfExp(test, if_true, if_false):
                on_input = self._value(test, at) is MATCH
                self._exit(if_true, replace(at, on_input=on_input))
                self._exit(if_false, replace(at, on_input=False))
            case _:
                code = self._value(argument, at)
                if isinstance(code, str):
                    self._facts.steps.append(ScriptStep(at.block, code, to_stderr=True))
                    code = 1
                code = code if isinstance(code, int) else UNKNOWN
                self._facts.steps.append(
                    ScriptStep(
                        at.block, exit=code, on_input=at.on_input, ineffective=at.exit_caught
                    )
                )

    def _print(self, call: ast.Call, value: Any, at: _Frame) -> None:
        name = ast.unparse(call.func)
        files = [keyword.value for keyword in call.keywords if keyword.arg in ("file", "fp")]
        files += call.args[1:2] if name == "json.dump" else []
        default = "sys.stdout" if name == "print" else name.removesuffix(".write")
        file = ast.unparse(files[0]) if files else default
        to_stderr = file in ("sys.stderr", "stderr")
        if not to_stderr and (file != "sys.stdout" or self._stdout_moves):
            return
        output = value.value if isinstance(value, Dumped) else known_parts(value)
        if isinstance(output, OneOf):
            steps = [
                ScriptStep((*at.block, index), COMPUTED, to_stderr, option)
                for index, option in enumerate(output.options)
                if isinstance(option, dict)
            ]
        elif isinstance(output, dict):
            not_json = isinstance(value, dict)
            steps = [ScriptStep(at.block, COMPUTED, to_stderr, output, not_json)]
        else:
            steps = [printed(at.block, as_text(value), to_stderr=to_stderr)]
        self._facts.steps += steps


def _swallows_exit(handler: ast.ExceptHandler) -> bool:
    """`except:` also catches the SystemExit that `sys.exit` raises."""
    passes_on = re.search(r"\braise\b|exit\((?!0?\))", ast.unparse(handler))
    return handler.type is None and not passes_on


def _untracked_names(tree: ast.Module) -> Iterator[str]:
    """Names that get a value in some way that the reader doesn't follow."""
    for node in ast.walk(tree):
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names
            case ast.Lambda(arguments):
                yield from (parameter.arg for parameter in arguments.args)
            case ast.NamedExpr(target) | ast.comprehension(target):
                yield from _names_in(target)
            case ast.withitem(_, ast.expr() as bound):
                yield from _names_in(bound)
            case ast.Match() | ast.Try(finalbody=[_, *_]):
                inner = node.cases if isinstance(node, ast.Match) else node.finalbody
                yield from (name for part in inner for name in _names_in(part, ast.Store))


def _names_in(tree: ast.AST, use: type[ast.expr_context] = ast.expr_context) -> list[str]:
    return [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, use)]
