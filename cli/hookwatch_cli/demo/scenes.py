"""The live sessions. Each starts in the recent past, so the demo opens with work under way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from hookwatch_cli.demo.actor import OPUS, SONNET, Actor, ScriptedCall
from hookwatch_cli.demo.user_hooks import REVIEW_GATE, TEST_GATE
from hookwatch_cli.demo.work import (
    CHORES,
    allow_rule,
    bash,
    do_chore,
    edit,
    look_into,
    survey,
    tests,
)

# One turn. On its first run, the part before its `yield` is played in the past and the rest live.
Script = Callable[[Actor], Iterator[None]]

_STOP_CAP = 8
_MODULES = ("accounts", "invoices", "payments", "plans", "refunds", "taxes")
_QUERIES = ("archive", "create", "export", "list", "search", "update")
_PLAN = """# Offline drafts

1. Keep drafts in SQLite, keyed by account and form.
2. Queue each submit while offline, and replay the queue in order on reconnect.
3. On a conflict, keep both versions and ask the user.
4. Cover the replay with tests that drop the connection mid-request.
"""
_QUESTIONS = [
    {
        "question": "Which search engine should the docs use?",
        "header": "Search",
        "multiSelect": False,
        "options": [
            {"label": "Pagefind", "description": "A static index; nothing to host"},
            {"label": "Meilisearch", "description": "Tolerates typos; needs a server"},
        ],
    },
    {
        "question": "What should it index?",
        "header": "Content",
        "multiSelect": True,
        "options": [
            {"label": "Guides", "description": "84 pages"},
            {"label": "API reference", "description": "312 pages"},
            {"label": "Changelog", "description": "51 releases"},
        ],
    },
]


@dataclass(frozen=True)
class Scene:
    project: str
    branch: str
    title: str
    script: Script
    model: str = SONNET
    headless: bool = False
    rest_s: float = 25
    # How long ago the first turn began. The part before its `yield` must fit into this time.
    lead_in_s: float = 15


def _command_prompt(actor: Actor) -> Iterator[None]:
    actor.prompt("Add a gift_message column to orders, and migrate the staging database.")
    actor.run(*look_into(actor, CHORES[2]), tests())
    yield
    migrate = bash("npm run db:migrate -- --env staging", "Migrate staging", "1 applied", 4)
    if actor.ask(migrate, allow_rule("npm run db:migrate:*")):
        actor.run(tests())
        actor.finish("Staging has the new column, and the tests pass.")
    else:
        actor.finish("I left staging alone. The migration is ready when you are.")


def _edit_prompt(actor: Actor) -> Iterator[None]:
    chore = CHORES[1]
    actor.prompt(chore.prompt)
    actor.run(*look_into(actor, chore))
    yield
    accept_edits = {"type": "setMode", "mode": "acceptEdits", "destination": "session"}
    if actor.ask(edit(actor, chore), [accept_edits]):
        actor.run(tests())
        actor.finish(chore.reply)
    else:
        actor.finish("Understood. I made no change.")


def _question(actor: Actor) -> Iterator[None]:
    actor.prompt("Add search to the docs.")
    actor.run(ScriptedCall("Glob", {"pattern": "content/**/*.md"}, "447 files", 0.2))
    yield
    answered = actor.ask(ScriptedCall("AskUserQuestion", {"questions": _QUESTIONS})) or {}
    if answers := answered.get("answers"):
        actor.run(bash("npm run build", "Build the site", "447 pages", 4))
        actor.finish(f"Search is in, as you chose: {'; '.join(answers.values())}.")
    else:
        actor.finish("I'll leave the search until you have decided.")


def _plan(actor: Actor) -> Iterator[None]:
    actor.prompt("Plan how drafts could work offline.")
    actor.delegate(("Map how forms are submitted", lambda agent: survey(agent, 2)))
    yield
    if actor.ask(ScriptedCall("ExitPlanMode", {"plan": _PLAN}, "The plan is approved.")):
        steps = ("Store drafts", "Queue submits", "Handle conflicts")
        for number, step in enumerate(steps, 1):
            actor.hook("TaskCreated", task_id=str(number), task_subject=step)
        for number, step in enumerate(steps, 1):
            actor.run(edit(actor, CHORES[number]), tests())
            actor.hook("TaskCompleted", task_id=str(number), task_subject=step)
        actor.finish("Drafts now survive going offline.")
    else:
        actor.finish("I'll rework the plan.")


def _stuck_loop(actor: Actor) -> Iterator[None]:
    block = (REVIEW_GATE, "No review found in .reviews/. Get a review before you stop.")
    actor.prompt("Bump the Node version in the Dockerfile.")
    actor.run(ScriptedCall("Read", {"file_path": f"{actor.cwd}/Dockerfile"}, "FROM node:22"))
    for blocks in range(1, _STOP_CAP + 2):
        if blocks == 4:
            yield
        elif blocks > 4:
            actor.stage.pause(8)
        if not actor.finish("The change is done. I can't review my own work.", block):
            break
    else:
        actor.override_stop_hook(blocks)


def _progressing_loop(actor: Actor) -> Iterator[None]:
    actor.prompt("Upgrade the ORM to version 6, and get the tests passing.")
    for failing in range(35, 0, -1):
        file = f"src/{_MODULES[failing // 6]}/{_QUERIES[failing % 6]}.ts"
        upgrade = replace(CHORES[2], file=file, old="db.findAll(filter)", new="db.find({ filter })")
        actor.run(edit(actor, upgrade), tests(failing))
        block = (TEST_GATE, f"{failing} tests fail. Fix them before you stop.")
        if not actor.finish("I fixed another query.", block):
            return
        if failing == 25:
            yield
    actor.run(tests())
    actor.finish("All 214 tests pass on version 6.")


def _subagents(actor: Actor) -> Iterator[None]:
    def audit(agent: Actor) -> str:
        survey(agent, 3)
        agent.ask(bash("npm audit --json", "Check the dependencies"), allow_rule("npm audit:*"))
        return "Two dependencies have known flaws."

    actor.prompt("Audit the service before the release: input handling, queries, dependencies.")
    yield
    actor.delegate(
        ("Review input handling", lambda agent: survey(agent, 6)),
        ("Look for slow queries", lambda agent: survey(agent, 5)),
        ("Check the dependencies", audit),
    )
    ticket = ScriptedCall("mcp__tracker__create_ticket", {"title": "Release audit"}, "Created.")
    actor.elicit(ticket, "tracker", "Which team should get this ticket?")
    actor.finish("The audit found three things to fix. I filed a ticket for them.")


def _api_failure(actor: Actor) -> Iterator[None]:
    actor.prompt(CHORES[5].prompt)
    actor.run(*look_into(actor, CHORES[5]))
    actor.fail("rate_limit", "API Error: Request rejected (429) · rate limit reached")
    yield
    actor.stage.pause(90)
    do_chore(actor, CHORES[5])


def _everyday(actor: Actor) -> Iterator[None]:
    do_chore(actor, CHORES[0])
    yield


def _unattended(actor: Actor) -> Iterator[None]:
    actor.prompt("Update the dependencies, and publish a patch release if the tests pass.")
    actor.run(bash("npm update", "Update the dependencies", "changed 12 packages", 5), tests())
    actor.ask(bash("git push --tags", "Push the release tag"), allow_rule("git push:*"))
    yield
    # After the prompts that can be answered, so that the dashboard opens on one of those.
    actor.stage.pause(4)
    actor.defer(bash("npm publish", "Publish 4.2.1"))
    actor.end()


SCENES = (
    Scene("shop", "gift-messages", "Gift messages", _command_prompt, OPUS),
    Scene("billing-api", "webhook-retries", "Retry webhooks", _edit_prompt),
    Scene("docs-site", "search", "Docs search", _question),
    Scene("mobile", "offline", "Offline drafts", _plan, OPUS),
    Scene("infra", "node-24", "Bump Node", _stuck_loop, rest_s=10),
    Scene("billing-api", "orm-6", "Upgrade the ORM", _progressing_loop, OPUS, lead_in_s=105),
    Scene("shop", "release-4.2", "Release audit", _subagents, rest_s=10, lead_in_s=1),
    Scene("analytics", "time-zones", "Report time zones", _api_failure),
    Scene("shop", "rounding", "Round totals once", _everyday, rest_s=60, lead_in_s=70),
    Scene("sdk", "main", "Nightly release", _unattended, headless=True, lead_in_s=25),
)
# What the dashboard opens on.
OPENING_PROMPTS = 4
OPENING_LOOPS = 2
