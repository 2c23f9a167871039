"""The programs and scripts that a hook's command starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from hookwatch.claude.shell import (
    Command,
    Computed,
    Context,
    Shell,
    Text,
    Variable,
    Word,
    parse_shell,
)
from hookwatch_shims.doctor.setup import Hook, Setup, repository_root, substitute

_INTERPRETER = re.compile(
    r"(ba|z|da|k)?sh|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|uv|source|\."
)
_WRAPPERS = ("exec", "env", "nohup", "nice", "time", "timeout", "npx", "bunx")
_SCRIPT = re.compile(r"\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php)$")
_INLINE_OPTION = re.compile(r"-[a-z]*c|-[ep]|--eval")
_MOVES = re.compile(r"--(directory|cwd|prefix)|-C")


@dataclass(frozen=True, slots=True)
class Target:
    """A program that is started, or the script or text that an interpreter is given."""

    command: Command
    word: Word
    # The words after it.
    arguments: tuple[Word, ...]
    interpreter: str | None = None
    inline: bool = False
    # The word with its variables filled in, if they are all known.
    text: str | None = None
    # None for a name to be found on PATH, and for a path that can't be worked out.
    path: Path | None = None
    # The path depends on the folder that the session is in.
    relative: bool = False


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
        shell = Shell([Command(words, hook.text, Context())])
    else:
        shell = parse_shell(hook.text)
    if shell.broken or (hook.handler.get("shell") == "powershell" and hook.args is None):
        return Launch(Shell(broken=True), [], variables)
    variables = {name: value for name, value in variables.items() if name not in shell.assignments}
    targets: list[Target] = []
    folder: Path | None = setup.project
    moved = False
    for command in shell.commands:
        if command.name in ("cd", "pushd"):
            to = expand(command.words[-1], variables, setup.project)
            folder, moved = Path(to) if to and os.path.isabs(to) else None, True
            continue
        for word, rest, interpreter, inline in _started(command.words):
            text = None if inline else expand(word, variables, setup.project)
            is_path = bool(text and ("/" in text or interpreter))
            relative = is_path and not os.path.isabs(text or "")
            base = None if relative and any(map(_MOVES.match, command.argv)) else folder
            path = (
                (base or Path("/")) / text if text and is_path and (base or not relative) else None
            )
            relative = relative and not moved and base is not None
            targets.append(Target(command, word, rest, interpreter, inline, text, path, relative))
    return Launch(shell, targets, variables)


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
            case Computed("$(git rev-parse --show-toplevel)") if top := repository_root(project):
                text += str(top)
            case _:
                return None
    return None if "\0" in text or "${user_config." in text else text


def looks_like_script(name: str) -> bool:
    return bool(_SCRIPT.search(name))


def _started(words: tuple[Word, ...]) -> Iterator[tuple[Word, tuple[Word, ...], str | None, bool]]:
    """Each word that must name something, the words after it, its interpreter and if it is code."""
    name, rest = os.path.basename(words[0].template), words[1:]
    yield words[0], rest, None, False
    if name in _WRAPPERS:
        while rest and re.match(r"\w+=|\d+[smh]?$|-y$|--yes$", rest[0].template):
            rest = rest[1:]
        runs_package = name in ("npx", "bunx")
        if rest and not rest[0].template.startswith("-"):
            yield from list(_started(rest))[runs_package:]
    elif _INTERPRETER.fullmatch(name):
        plain = True
        for index, word in enumerate(rest):
            text, after = word.template, rest[index + 1 :]
            if (
                _INLINE_OPTION.fullmatch(text)
                and after
                and (text != "-e" or name in ("node", "bun"))
            ):
                yield after[0], after[1:], name, True
                return
            if text == "-m":
                return
            if text.startswith("-") or text == "run":
                plain = plain and text == "run"
            elif looks_like_script(text) or (plain and "/" in text and re.search("sh$|^py", name)):
                yield word, after, name, False
                return
            elif plain and not _INTERPRETER.fullmatch(text):
                return
