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

INPUT_FIELDS = {
    "Bash": ("command", "description", "timeout", "run_in_background", "dangerouslyDisableSandbox"),
    "Edit": ("file_path", "old_string", "new_string", "replace_all"),
    "MultiEdit": ("file_path", "edits"),
    "NotebookEdit": ("notebook_path", "cell_id", "new_source", "cell_type", "edit_mode"),
    "Read": ("file_path", "offset", "limit", "pages"),
    "WebFetch": ("url", "prompt"),
    "Write": ("file_path", "content"),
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
