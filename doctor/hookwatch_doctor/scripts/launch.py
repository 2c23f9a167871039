"""The programs and scripts that a hook's command starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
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
# The ways in which a script finds its own folder, such as `$(cd "$(dirname "$0")" && pwd)`.
_OWN_FOLDER = re.compile(
    r'\$\( *(?:cd (?:-\S+ )*"?\$\( *)?dirname (?:-- )?"?(?:\$0|\$\{?BASH_SOURCE\S*?)"? *\)'
    r'(?:"?[^$/]*(?:/dev/null[^$/]*)?pwd[^()]*\))?'
)
_INTERPRETER = re.compile(
    rf"{_SHELL.pattern}|python[\d.]*|py|node|bun|deno|tsx|ts-node|ruby|perl|php|pwsh|uv|go|source|\."
)
_RUN_BY_RUNNER = re.compile(r"(ba)?sh|python[\d.]*|node|tsx|ts-node")
_WRAPPERS = ("exec", "env", "nohup", "nice", "time", "timeout")
# These find a program that need not be on PATH, such as the `tsx` of `npx tsx gate.ts`.
_RUNNERS = (
    *("npx", "bunx", "npm", "pnpm", "yarn", "bundle"),
    *("uvx", "poetry", "pipenv", "pdm", "hatch", "rye", "conda", "mise", "pipx", "pixi", "direnv"),
    *("nix", "devbox", "asdf", "pyenv", "fnm", "volta"),
)
_SCRIPT = re.compile(r"\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1|go)$")
_INLINE_OPTION = re.compile(r"-[a-z]*c|-[a-z]*e|-p|--eval|-Command")
_FOLDER_OPTION = r"--(?:directory|cwd|dir|chdir)|-C"
_VALUE_OPTION = (
    rf"{_FOLDER_OPTION}|--(?:with[a-z-]*|project|python|env-file|extra|group|package|from|index[a-z-]*"
    r"|require|import|loader|config|tsconfig|prefix|filter|name|signal|kill-after|color"
    r"|cache-dir|config-file|environment|manifest-path|spec|workspace|(?:no|only)-group)"
)
# The options, of an interpreter and of a runner, whose value is the next word.
_TAKES_VALUE = re.compile(rf"-[rWXo]|-[a-z]+o|{_VALUE_OPTION}")
_RUNNER_TAKES_VALUE = re.compile(rf"-[knpsuP]|{_VALUE_OPTION}")
_TEST_COMMANDS = ("test", "command", "which", "type", "hash", "uname", "hostname")
_GIT_ROOT = re.compile(r"\$\(git rev-parse --show-toplevel(\)| 2>| \|\|)")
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
    # The folder that a `cd`, or an option such as `--directory`, starts it in.
    folder: Path | None = None

    @property
    def is_windows_path(self) -> bool:
        return bool(re.match(r"[A-Za-z]:[\\/]|%\w+%", self.word.source.strip("\"'")))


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
    variables = _with_assignments(variables, shell, setup.project)
    return Launch(shell, list(_targets(shell, variables, setup.project, None)), variables)


def started_by(script: Target, shell: Shell, launch: Launch, project: Path) -> Iterator[Target]:
    """What a shell script starts in turn. `shell` is its parsed text."""
    variables = _with_assignments({**launch.variables, "0": str(script.path)}, shell, project)
    return _targets(shell, variables, project, script.folder)


def _with_assignments(variables: Mapping[str, str], shell: Shell, project: Path) -> dict[str, str]:
    """The variables whose values are known, once the script has set its own."""
    known = dict(variables)
    for name, values in shell.assignments.items():
        word = values[0] if len(values) == 1 else None
        if word and " " not in word.template and (value := expand(word, known, project)):
            known[name] = value
        else:
            known.pop(name, None)
    return known


def scripts_changed_at(hook: Hook, setup: Setup) -> datetime | None:
    times = []
    for target in read_launch(hook, setup).targets if hook.type == "command" else ():
        with suppress(OSError):
            # ctime, not mtime, because `chmod +x` also counts as a change.
            times += [os.stat(target.path).st_ctime] if target.path else []
    return datetime.fromtimestamp(max(times), UTC) if times else None


def _targets(
    shell: Shell, variables: Mapping[str, str], project: Path, folder: Path | None
) -> Iterator[Target]:
    """`folder` is the target of an earlier `cd`, or None for the session's folder."""
    for index, command in enumerate(shell.commands):
        if command.name in ("cd", "pushd"):
            to = expand(command.words[-1], variables, project) if command.words[1:] else None
            folder = (folder or Path()) / (to or _UNKNOWN_FOLDER)
            continue
        for word, rest, interpreter, inline in _started(command.words):
            start = folder
            if option := _folder_option(command.words[: command.words.index(word)]):
                start = (folder or Path()) / (expand(option, variables, project) or _UNKNOWN_FOLDER)
            text = expand(word, variables, project)
            if _is_module(command, word):
                text = f"{text}".replace(".", "/") + ".py"
                if not os.path.isfile(project / (start or "") / text):
                    continue  # It is an installed module.
            optional = _is_optional(shell, index, os.path.basename(word.template))
            target = Target(command, word, rest, interpreter, inline, optional=optional)
            if inline:
                yield target
                if text and _SHELL.fullmatch(interpreter or ""):
                    for inner in _inner_targets(text, variables, project, start):
                        yield replace(inner, optional=optional or inner.optional)
            elif text and ("/" in text or interpreter) and not re.match(r"\w+:", text):
                path = (start or Path()) / text
                known = _UNKNOWN_FOLDER not in path.parts
                yield replace(
                    target,
                    text=text,
                    folder=start,
                    path=project / path if known else None,
                    relative=known and not path.is_absolute(),
                )
            else:
                yield replace(target, text=text)


def _is_module(command: Command, word: Word) -> bool:
    return command.argv[command.words.index(word) - 1] == "-m"


def _folder_option(words: tuple[Word, ...]) -> Word | None:
    """The folder in `--directory FOLDER` or `--directory=FOLDER`."""
    for index, word in enumerate(words):
        if re.fullmatch(_FOLDER_OPTION, word.template) and words[index + 1 :]:
            return words[index + 1]
        match word.parts:
            case [Text(text, quoted), *rest] if re.match(rf"(?:{_FOLDER_OPTION})=", text):
                return Word(word.source, (Text(text.partition("=")[2], quoted), *rest))
    return None


def _inner_targets(
    text: str, variables: Mapping[str, str], project: Path, folder: Path | None
) -> Iterator[Target]:
    """The files that the text of `sh -c` starts."""
    shell = parse_shell(text)
    variables = _with_assignments(variables, shell, project)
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
            case Computed(source) if "0" in variables and _OWN_FOLDER.fullmatch(source):
                text += os.path.dirname(variables["0"])
            case Computed(source) if _GIT_ROOT.match(source) and (top := repository_root(project)):
                text += str(top)
            case _:
                return None
    return None if "\0" in text or "${user_config." in text else text


def looks_like_script(name: str) -> bool:
    return bool(_SCRIPT.search(name))


def first_bytes(path: Path, count: int) -> bytes:
    """Empty if it isn't a regular file that can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(count)
    return b""


def is_binary(path: Path) -> bool:
    return b"\0" in first_bytes(path, 256)


def _program_name(word: Word) -> str:
    """`python3` for `.venv/bin/python3` and for `${PYTHON:-python3}`, and `tsx` for `tsx@4`."""
    match word.parts:
        case [Variable(name)] if found := re.search("python|node", name.lower()):
            return found[0]
    return os.path.basename(word.template).partition("@")[0]


def _started(words: tuple[Word, ...]) -> Iterator[tuple[Word, tuple[Word, ...], str | None, bool]]:
    """Yield (word, arguments, interpreter, is inline code) for each program or script started."""
    name, rest = _program_name(words[0]), words[1:]
    yield words[0], rest, None, False
    if name in (*_WRAPPERS, *_RUNNERS):
        # Whatever the runner's options are, an interpreter among the words is what it runs.
        interpreters = [i for i, w in enumerate(rest) if _RUN_BY_RUNNER.fullmatch(_program_name(w))]
        rest = rest[interpreters[-1] :] if interpreters and name in _RUNNERS else rest
        while rest and re.fullmatch(r"\w+=.*|\d+[smh]?|-.*|run|exec|dlx", rest[0].template):
            rest = rest[2 if _RUNNER_TAKES_VALUE.fullmatch(rest[0].template) else 1 :]
        if rest and name in _RUNNERS and looks_like_script(rest[0].template):
            yield rest[0], rest[1:], name, False
        elif rest:
            yield from list(_started(rest))[name in _RUNNERS :]
    elif _INTERPRETER.fullmatch(name):
        is_shell = bool(_SHELL.fullmatch(name))
        while rest:
            word, rest = rest[0], rest[1:]
            text = word.template
            if name == "uv" and _RUNNER_TAKES_VALUE.fullmatch(text) and text != "-s":
                rest = rest[1:]
                continue
            if _INLINE_OPTION.fullmatch(text) and rest and (text.endswith("c") or not is_shell):
                yield rest[0], rest[1:], name, True
                return
            if text == "-m" and rest:
                yield rest[0], rest[1:], name, False
                return
            if text in ("-", "-n", "-s") and name != "uv":
                return
            if _TAKES_VALUE.fullmatch(text):
                rest = rest[1:]
            elif _INTERPRETER.fullmatch(text):
                # As in `uv run python gate.py`.
                yield from list(_started((word, *rest)))[1:]
                return
            elif not (text.startswith("-") or text == "run"):
                # `node gate` also finds gate.js, so a word with no extension may not be a file's
                # name.
                if looks_like_script(text) or ("/" in text and (is_shell or "python" in name)):
                    yield word, rest, name, False
                return
