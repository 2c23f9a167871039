"""The programs whose hooks hookwatch records, and what each of them can do."""

from __future__ import annotations

from typing import NamedTuple

CLAUDE_CODE = "claude-code"
CODEX = "codex"


class ClientTraits(NamedTuple):
    """The defaults are for a client without an adapter, whose hooks hookwatch never answers."""

    title: str
    # A hook's answer can decide a permission prompt and end a Stop loop.
    takes_answers: bool = False
    # The terminal's permission dialog stays usable while a hook waits for an answer.
    dialog_works_during_hold: bool = False
    # An answer can also change the tool's input or add an "always allow" rule.
    takes_edits: bool = False
    # Its transcript logs a prompt or a call once the hooks for it have run, not before.
    logs_after_hooks: bool = False
    # The command that resumes a session. The session's id is appended.
    resume_command: tuple[str, ...] = ()
    # A command that starts it in a process of its own, which gets this terminal's variables.
    start_command: str = ""


TRAITS = {
    CLAUDE_CODE: ClientTraits(
        "Claude Code",
        takes_answers=True,
        dialog_works_during_hold=True,
        takes_edits=True,
        resume_command=("claude", "--resume"),
        start_command="claude",
    ),
    CODEX: ClientTraits(
        "Codex",
        logs_after_hooks=True,
        takes_answers=True,
        resume_command=("codex", "resume"),
        start_command="codex --no-daemon",
    ),
}


def traits_of(client: str) -> ClientTraits:
    return TRAITS.get(client) or ClientTraits(client)
