"""The programs and scripts that a hook's command starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hookwatch_doctor.settings.setup import Hook, Setup, repository_root, substitute
from hookwatch_doctor.shell_parser import (
    COMPUTED,
    Command,
    Computed,
    Context,
    Shell,
    Text,
    Variable,
    Word,
    parse_shell,
)

_SHELL = re.compile(r"(ba|z|da|k)?sh")
_INTERPRETER = re.compile(
    rf"{_SHELL.pattern}|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|pwsh|uv|go|source|\."
)
_WRAPPERS = ("exec", "env", "nohup", "nice", "time", "timeout")
# These find a program that need not be on PATH, such as the `tsx` of `npx tsx gate.ts`.
_RUNNERS = ("npx", "bunx", "pnpm", "yarn", "poetry", "pipenv", "bundle")
_SCRIPT = re.compile(r"\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1|go)$")
_INLINE_OPTION = re.compile(r"-[a-z]*c|-[a-z]*e|-p|--eval|-Command")
_TAKES_VALUE = re.compile(
    r"-[rWXIo]|-[a-z]+o|--(with|project|python|directory|cwd|env-file|require|import|loader|config)"
)
_CHANGES_FOLDER = re.compile(r"--(directory|cwd|prefix)|-C")
_TEST_COMMANDS = ("test", "command", "which", "type", "hash", "uname", "hostname")
_UNKNOWN_FOLDER = COMPUTED


@dataclass(frozen=True, slots=True)
class Target:
    """A program that the command starts, or the script or inline code given to an interpreter."""

    command: Command
    word: Word
    # The words that follow `word`.
    arguments: tuple[Word, ...]
    interpreter: str | None = None
    inline: bool = False
    # The word with its variables filled in, if they are all known.
    text: str | None = None
    # None for a name to be found on PATH, and for a path that can't be worked out.
    path: Path | None = None
    # The path depends on the folder that the session is in.
    relative: bool = False
    # The command copes without it: it tests for it, builds it first or has an `||` fallback.
    optional: bool = False


@dataclass(frozen=True, slots=True)
class Launch:
    shell: Shell
    targets: list[Target]
    variables: Mapping[str, str]


def read_launch(hook: Hook, setup: Setup) -> Launch:
    variables = {"CLAUDE_PLUGIN_ROOT": "", "HOME": str(Path.home()), **setup.variables(hook.source)}
    if hook.args is not None:
        texts = (substitute(text, variables) for text in (hook.handler["command"], *hook.args))
        words = tuple(Word(text, (Text(text, quoted=True),)) for text in texts)
        shell = Shell(hook.text, [Command(words, hook.text, Context())])
    else:
        shell = parse_shell(hook.text)
    if shell.broken or (hook.handler.get("shell") == "powershell" and hook.args is None):
        return Launch(Shell(hook.text, broken=True), [], variables)
    variables = {name: value for name, value in variables.items() if name not in shell.assignments}
    return Launch(shell, list(_targets(shell, variables, setup.project, None)), variables)


def _targets(
    shell: Shell, variables: Mapping[str, str], project: Path, folder: Path | None
) -> Iterator[Target]:
    """`folder` is the target of an earlier `cd`, or None for the session's folder."""
    for index, command in enumerate(shell.commands):
        if command.name in ("cd", "pushd"):
            to = expand(command.words[-1], variables, project) if command.words[1:] else None
            folder = (folder or Path()) / (to or _UNKNOWN_FOLDER)
            continue
        start = (
            Path(_UNKNOWN_FOLDER)
            if any(map(_CHANGES_FOLDER.match, command.argv))
            else folder or Path()
        )
        for word, rest, interpreter, inline in _started(command.words):
            text = expand(word, variables, project)
            optional = _is_optional(shell, index, os.path.basename(word.template))
            target = Target(command, word, rest, interpreter, inline, optional=optional)
            if inline:
                yield target
                if text and _SHELL.fullmatch(interpreter or ""):
                    for inner in _inner_targets(text, variables, project, folder):
                        yield replace(inner, optional=optional or inner.optional)
            elif text and ("/" in text or interpreter) and not re.match(r"\w+:", text):
                path = start / text
                known = _UNKNOWN_FOLDER not in path.parts
                yield replace(
                    target,
                    text=text if folder is None or path.is_absolute() else str(path),
                    path=project / path if known else None,
                    relative=known and not path.is_absolute(),
                )
            else:
                yield replace(target, text=text)


def _inner_targets(
    text: str, variables: Mapping[str, str], project: Path, folder: Path | None
) -> Iterator[Target]:
    """The files that the text of `sh -c` starts."""
    shell = parse_shell(text)
    variables = {name: value for name, value in variables.items() if name not in shell.assignments}
    targets = () if shell.broken else _targets(shell, variables, project, folder)
    return (target for target in targets if target.path)


def _is_optional(shell: Shell, index: int, name: str) -> bool:
    earlier, (command, *later) = shell.commands[:index], shell.commands[index:]
    looks = bool(shell.constructs & {"test_command", "case_statement"}) or any(
        other.name in _TEST_COMMANDS for other in earlier
    )
    named_before = set(re.findall(r"[\w.-]+", shell.text.rpartition(command.source)[0]))
    prepares = bool(named_before & {name, "make", "build", "install"})
    gives_up = bool(later) and re.fullmatch(r"exit [1-9]", later[0].source)
    falls_back = "||" in shell.text and not gives_up
    ends_well = bool(later) and later[-1].source in ("exit 0", "true")
    return looks or prepares or falls_back or ends_well


def expand(word: Word, variables: Mapping[str, str], project: Path) -> str | None:
    text = ""
    for part in word.parts:
        match part:
            case Text(literal, False) if not text and literal.startswith("~/"):
                text = str(Path.home()) + literal[1:]
            case Text(literal, quoted) if quoted or not re.search(r"[*?\[{~]", literal):
                text += literal
            case Variable(name, _, "") if name in variables:
                text += variables[name]
            case Variable(name, _, suffix) if variables.get(name) and re.match(":?[-?]", suffix):
                text += variables[name]
            case Variable("PWD", _, "") | Computed("$(pwd)") if not text:
                text = "."
            case Computed("$(git rev-parse --show-toplevel)") if top := repository_root(project):
                text += str(top)
            case _:
                return None
    return None if "\0" in text or "${user_config." in text else text


def looks_like_script(name: str) -> bool:
    return bool(_SCRIPT.search(name))


def _started(words: tuple[Word, ...]) -> Iterator[tuple[Word, tuple[Word, ...], str | None, bool]]:
    """Yield (word, arguments, interpreter, is inline code) for each program or script started."""
    name, rest = os.path.basename(words[0].template), words[1:]
    yield words[0], rest, None, False
    if name in (*_WRAPPERS, *_RUNNERS):
        while rest and re.fullmatch(r"\w+=.*|\d+[smh]?|-y|--yes|run|exec|dlx", rest[0].template):
            rest = rest[1:]
        if rest and not rest[0].template.startswith("-"):
            yield from list(_started(rest))[name in _RUNNERS :]
    elif _INTERPRETER.fullmatch(name):
        is_shell = bool(_SHELL.fullmatch(name))
        while rest:
            word, rest = rest[0], rest[1:]
            text = word.template
            if _INLINE_OPTION.fullmatch(text) and rest and (text.endswith("c") or not is_shell):
                yield rest[0], rest[1:], name, True
                return
            if text in ("-", "-m", "-n", "-s") and name != "uv":
                return
            if _TAKES_VALUE.fullmatch(text):
                rest = rest[1:]
            elif not (text.startswith("-") or text == "run" or _INTERPRETER.fullmatch(text)):
                # `node gate` also finds gate.js, so a word with no extension may not be a file's
                # name.
                if looks_like_script(text) or ("/" in text and (is_shell or "python" in name)):
                    yield word, rest, name, False
                return
