"""Claude Code's built-in tools: their names and their fields."""

from __future__ import annotations

TOOLS = (
    *("Agent", "Artifact", "AskUserQuestion", "Bash", "ClaudeDesign", "CronCreate", "CronDelete"),
    *("CronList", "Edit", "EndConversation", "EnterPlanMode", "EnterWorktree", "ExitPlanMode"),
    *("ExitWorktree", "Glob", "Grep", "ListAgents", "ListMcpResourcesTool", "LSP", "Monitor"),
    *("NotebookEdit", "OfferChromeSetup", "PowerShell", "Projects", "propose_skills"),
    *("PushNotification", "Read", "ReadMcpResourceDirTool", "ReadMcpResourceTool"),
    *("ReadNotifications", "RefreshMcpTools", "RemoteTrigger", "ReportFindings", "ScheduleWakeup"),
    *("SendFeedback", "SendMessage", "SendUserFile", "SendUserMessage", "SetGoal"),
    *("ShareOnboardingGuide", "ShowOnboardingRolePicker", "Skill", "StructuredOutput"),
    *("SubagentHandback", "TaskCreate", "TaskGet", "TaskList", "TaskStop", "TaskUpdate"),
    *("TodoWrite", "ToolSearch", "WaitForMcpServers", "WebFetch", "WebSearch", "Workflow", "Write"),
)
# Old tool names. A matcher with the old name still matches the renamed tool.
ALIASES = {
    "Task": "Agent",
    "KillShell": "TaskStop",
    "KillBash": "TaskStop",
    "ListPeers": "ListAgents",
    "Brief": "SendUserMessage",
    "ListMcpResources": "ListMcpResourcesTool",
    "ReadMcpResource": "ReadMcpResourceTool",
    "ReadMcpResourceDir": "ReadMcpResourceDirTool",
    "ProposeGoal": "SetGoal",
}
# Tools that only older versions of Claude Code have.
RETIRED = (
    *("MultiEdit", "LS", "NotebookRead", "TodoRead", "BashOutput", "SlashCommand", "TaskOutput"),
    *("TeamCreate", "TeamDelete"),
)

# The keys of `tool_input` and of `tool_response`, for the tools that hooks usually match.
INPUT_FIELDS = {
    "Agent": (
        *("prompt", "description", "subagent_type", "model", "effort", "run_in_background"),
        *("name", "team_name", "mode", "isolation"),
    ),
    "Bash": (
        *("command", "description", "timeout", "run_in_background", "dangerouslyDisableSandbox"),
        "allowed_domains",
    ),
    "Edit": ("file_path", "old_string", "new_string", "replace_all"),
    "Glob": ("pattern", "path"),
    "Grep": (
        *("pattern", "path", "glob", "output_mode", "context", "type", "head_limit", "offset"),
        *("multiline", "-A", "-B", "-C", "-n", "-i", "-o"),
    ),
    "MultiEdit": ("file_path", "edits"),
    "NotebookEdit": ("notebook_path", "cell_id", "new_source", "cell_type", "edit_mode"),
    "Read": ("file_path", "offset", "limit", "pages", "allow_large"),
    "Skill": ("skill", "args"),
    "TodoWrite": ("todos",),
    "WebFetch": ("url", "prompt", "offset"),
    "WebSearch": ("query", "allowed_domains", "blocked_domains"),
    "Write": ("file_path", "content"),
}
_CHANGE = ("filePath", "structuredPatch", "originalFile", "userModified", "gitDiff", "staged")
RESPONSE_FIELDS = {
    "Bash": (
        *("stdout", "stderr", "interrupted", "isImage", "noOutputExpected", "backgroundTaskId"),
        *("returnCodeInterpretation", "persistedOutputPath", "persistedOutputSize"),
        *("rawOutputPath", "backgroundedByUser", "timedOutAfterMs", "dangerouslyDisableSandbox"),
        *("structuredContent", "gitOperation"),
    ),
    "Edit": (*_CHANGE, "oldString", "newString", "replaceAll"),
    "MultiEdit": (*_CHANGE, "edits"),
    "Read": ("file", "type", "firstPage", "pages"),
    "WebFetch": ("result", "url", "code", "codeText", "bytes", "durationMs"),
    "Write": (*_CHANGE, "content", "type"),
}
# The input field that a path in an `if` rule is tested on.
PATH_FIELDS = {
    "Edit": "file_path",
    "NotebookEdit": "notebook_path",
    "Read": "file_path",
    "Write": "file_path",
}


def names_of(tool: str) -> list[str]:
    return [tool, *(alias for alias, target in ALIASES.items() if target == tool)]
