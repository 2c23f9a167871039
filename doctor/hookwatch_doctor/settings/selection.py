"""Which of the configured hooks Claude Code runs for one event, and why it skips the others."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from hookwatch_doctor.matching.conditions import rule_matches
from hookwatch_doctor.matching.matchers import matched_value
from hookwatch_doctor.settings.setup import Hook, Setup


@dataclass(frozen=True, slots=True)
class Choice:
    hook: Hook
    # None if the payload alone can't tell us.
    runs: bool | None
    why: str


def choose_hooks(
    setup: Setup, event: str, payload: Mapping[str, Any], skills: Collection[str] | None = None
) -> list[Choice]:
    """A choice for each of the user's hooks on this event. hookwatch's own are left out.

    `skills` names the skills that the session has invoked, if that is known.
    """
    choices = []
    running: dict[str, Hook] = {}
    for hook in setup.hooks:
        if hook.event != event or hook.is_hookwatch:
            continue
        runs, why = _judge(hook, setup, payload, skills)
        if runs and (first := running.setdefault(hook.identity, hook)) is not hook:
            runs, why = (
                False,
                f"it is the same as {first.label} in {first.source.path}, and runs once",
            )
        choices.append(Choice(hook, runs, why))
    return choices


def _judge(
    hook: Hook, setup: Setup, payload: Mapping[str, Any], skills: Collection[str] | None
) -> tuple[bool | None, str]:
    source, matcher, field = hook.source, hook.matcher, hook.contract.matcher
    if source.not_loaded:
        return False, source.not_loaded
    if hook.event in source.replaced:
        return False, f"the plugin's entry in {source.replaced[hook.event]} replaces it"
    if hook.type not in hook.contract.types:
        return False, f"{hook.event} doesn't run {hook.type} hooks"
    if hook.type == "http" and not setup.allows_url(hook):
        return False, "its URL is not in `allowedHttpHookUrls`"
    agent = str(payload.get("agent_type") or "").rpartition(":")[2]
    if source.kind == "agent" and agent != source.name:
        return False, f"it runs only inside the agent {source.name}"

    runs: bool | None = True
    value = matched_value(hook.event, payload)
    if matcher.matches_all:
        why = f"it takes every {hook.event}"
    elif value is None:
        runs, why = None, f"the record has no `{field}` to test the matcher `{matcher.text}` on"
    elif matcher.matches(value):
        why = f"the matcher `{matcher.text}` matches {value}"
    elif matcher.fault:
        return False, f"the matcher `{matcher.text}` is not a valid regular expression"
    else:
        exact = " (names are exact and case-sensitive)" if matcher.names else ""
        return False, f"the matcher `{matcher.text}` doesn't match {value}{exact}"

    if rule := hook.handler.get("if"):
        if not hook.contract.takes_if:
            return False, f"it has an `if`, and with one a hook never runs on {hook.event}"
        fits = rule_matches(rule, payload, setup.project)
        if fits is False:
            return False, f"`if` is `{rule}`, which doesn't match this call"
        runs = runs and fits
        why += f", and `if` {'matches' if fits else 'may match'}: `{rule}`"
    if source.kind == "skill" and skills is None:
        return None, f"{why}, if the skill {source.name} had been invoked in this session"
    if source.kind == "skill" and source.name not in (skills or ()):
        return False, f"it runs only after the skill {source.name} is invoked"
    return runs, why
