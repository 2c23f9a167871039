"""Claude Code's hook events: the version that added each, and which are unsafe to listen to."""

from __future__ import annotations

from dataclasses import dataclass

from hookwatch.claude.version import Version

# In older versions, one unknown event name makes Claude Code silently ignore the whole settings
# file, including its deny rules.
TOLERATES_UNKNOWN_EVENTS = Version(2, 1, 101)
HTTP_HOOKS_SINCE = Version(2, 1, 63)


@dataclass(frozen=True, slots=True)
class HookEvent:
    name: str
    # From Claude Code's changelog or, if it isn't mentioned there, the Agent SDK's list of events.
    since: Version
    # What breaks if any hook is registered for the event, even one that does nothing.
    harm: str | None = None
    # The harm is only a slowdown, so a user may still choose to record the event.
    opt_in: bool = False
    reaches_http: bool = True


EVENTS = {
    event.name: event
    for event in (
        HookEvent("SessionStart", Version(1, 0, 62), reaches_http=False),
        HookEvent("SessionEnd", Version(1, 0, 85)),
        HookEvent("Setup", Version(2, 1, 10), reaches_http=False),
        HookEvent("UserPromptSubmit", Version(1, 0, 54)),
        HookEvent("UserPromptExpansion", Version(2, 1, 116)),
        HookEvent("PreToolUse", Version(1, 0, 38)),
        HookEvent("PostToolUse", Version(1, 0, 38)),
        HookEvent("PostToolUseFailure", Version(2, 0, 56)),
        HookEvent("PostToolBatch", Version(2, 1, 118)),
        HookEvent("PermissionRequest", Version(2, 0, 45)),
        HookEvent("PermissionDenied", Version(2, 1, 89)),
        HookEvent("Notification", Version(1, 0, 38)),
        HookEvent("Stop", Version(1, 0, 38)),
        HookEvent("StopFailure", Version(2, 1, 78)),
        HookEvent("Interrupt", Version(2, 1, 335)),
        HookEvent("SubagentStart", Version(2, 0, 43)),
        HookEvent("SubagentStop", Version(1, 0, 41)),
        HookEvent("PreCompact", Version(1, 0, 48)),
        HookEvent("PostCompact", Version(2, 1, 76)),
        HookEvent("PreModelSwitch", Version(2, 1, 251)),
        HookEvent("PostModelSwitch", Version(2, 1, 251)),
        HookEvent("TeammateIdle", Version(2, 1, 33)),
        HookEvent("TaskCreated", Version(2, 1, 84)),
        HookEvent("TaskCompleted", Version(2, 1, 33)),
        HookEvent("Elicitation", Version(2, 1, 76)),
        HookEvent("ElicitationResult", Version(2, 1, 76)),
        HookEvent("ConfigChange", Version(2, 1, 49)),
        HookEvent("InstructionsLoaded", Version(2, 1, 69)),
        HookEvent("CwdChanged", Version(2, 1, 83)),
        HookEvent("FileChanged", Version(2, 1, 83)),
        HookEvent("DirectoryAdded", Version(2, 1, 219)),
        HookEvent("PreSkillShellCommand", Version(2, 1, 332)),
        HookEvent(
            "WorktreeCreate",
            Version(2, 1, 50),
            harm="any handler replaces git's worktree creation, so --worktree would fail",
        ),
        HookEvent(
            "WorktreeRemove",
            Version(2, 1, 50),
            harm="any handler replaces a worktree's removal, so it would stay on disk",
        ),
        HookEvent(
            "MessageDisplay",
            Version(2, 1, 152),
            harm="it runs up to 10 times a second and holds up the reply",
            opt_in=True,
        ),
    )
}
