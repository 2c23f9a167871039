"""What the parser remembers within one of Codex's transcripts. It is saved with the offset."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(slots=True)
class TranscriptState:
    path: str
    session_id: str | None = None
    agent_id: str | None = None
    # The time of the first line, in ISO form.
    opened_at: str | None = None
    start_folder: str | None = None
    cwd: str | None = None
    # It is the file of the model that can answer permission prompts in the user's place.
    is_approval_reviewer: bool = False

    # A subagent's or an old fork's file begins with a copy of its parent's lines.
    copying: bool = False
    first_own_ordinal: int | None = None

    model: str | None = None
    service_tier: str | None = None
    turn_id: str | None = None
    # Whether the running turn has had its prompt, and whether the model has answered in it.
    prompted: bool = False
    answered: bool = False
    # The model's latest output was a reply, not a tool call.
    replied: bool = False
    # The model has answered since the latest usage record.
    usage_due: bool = False
    # The input total on the latest `token_count` line.
    token_total: int | None = None
    # The user began the running turn, and its prompt has not been written yet.
    prompt_due: bool = False
    # A hook has blocked a Stop of the running turn.
    stop_was_blocked: bool = False
    # The tool of each call whose result is still to come.
    open_calls: dict[str, str] = field(default_factory=dict)
    # The call that started each background command, by the id of its process or of a poll of it.
    background_calls: dict[str, str] = field(default_factory=dict)
