"""Ordinary turns, for the demo's history and for the time between its prompts."""

from __future__ import annotations

from dataclasses import dataclass

from hookwatch_cli.demo.actor import Actor, ScriptedCall
from hookwatch_cli.demo.stage import Json
from hookwatch_cli.demo.user_hooks import TEST_GATE


@dataclass(frozen=True)
class Chore:
    title: str
    prompt: str
    search: str
    file: str
    old: str
    new: str
    reply: str


CHORES = (
    Chore(
        "Round totals once",
        "Totals are off by a cent when a discount applies. Find out why and fix it.",
        "applyDiscount",
        "src/cart/total.ts",
        "const net = round(price * (1 - discount));\nreturn round(net * quantity);",
        "const net = price * (1 - discount);\nreturn round(net * quantity);",
        "The price was rounded before the quantity applied. It is now rounded once, at the end.",
    ),
    Chore(
        "Retry webhooks",
        "Retry failed webhook deliveries with exponential backoff.",
        "deliverWebhook",
        "src/webhooks/deliver.ts",
        "await post(url, body);",
        "await retry(() => post(url, body), {\n  attempts: 5,\n  backoff: 'exponential',\n});",
        "Deliveries are now tried five times, with exponential backoff.",
    ),
    Chore(
        "Speed up order search",
        "The order search takes four seconds on large accounts. Profile it.",
        "findOrders",
        "src/orders/search.ts",
        "for (const order of orders) {\n  order.items = await loadItems(order.id);\n}",
        "const items = await loadItemsFor(orders);\nattach(orders, items);",
        "It ran one query for each order. One query now loads all the items.",
    ),
    Chore(
        "Fix the flaky expiry test",
        "The token expiry test fails about once in twenty runs. Make it deterministic.",
        "expiresAt",
        "test/token.test.ts",
        "await sleep(1000);",
        "clock.advance({ seconds: 1 });",
        "The test raced the wall clock. It now advances a fake one.",
    ),
    Chore(
        "Validate upload size",
        "Reject uploads over 20 MB with a clear message.",
        "multipart",
        "src/uploads/receive.ts",
        "const file = await request.file();",
        "const file = await request.file({ limit: MAX_UPLOAD_BYTES });",
        "Uploads over 20 MB get a 413 that names the limit.",
    ),
    Chore(
        "Use the account's time zone",
        "Daily reports cut off at midnight UTC. Use the account's time zone.",
        "startOfDay",
        "src/reports/daily.ts",
        "const start = startOfDay(now);",
        "const start = startOfDay(now, account.timeZone);",
        "Reports now start at midnight in the account's own time zone.",
    ),
)


def bash(command: str, about: str, result: str = "", seconds: float = 1.5) -> ScriptedCall:
    return ScriptedCall("Bash", {"command": command, "description": about}, result, seconds)


def tests(failing: int = 0) -> ScriptedCall:
    result = f"{failing} failed, {214 - failing} passed" if failing else "214 passed"
    command = {"command": "npm test", "description": "Run the tests"}
    return ScriptedCall("Bash", command, result, 2.5, fails=bool(failing))


def look_into(actor: Actor, chore: Chore) -> tuple[ScriptedCall, ScriptedCall]:
    return (
        ScriptedCall("Grep", {"pattern": chore.search, "path": actor.cwd}, chore.file, 0.2),
        ScriptedCall("Read", {"file_path": f"{actor.cwd}/{chore.file}"}, chore.old),
    )


def edit(actor: Actor, chore: Chore) -> ScriptedCall:
    change = {"old_string": chore.old, "new_string": chore.new}
    return ScriptedCall("Edit", {"file_path": f"{actor.cwd}/{chore.file}", **change}, "Updated.")


def allow_rule(command: str) -> list[Json]:
    rules = [{"toolName": "Bash", "ruleContent": command}]
    return [
        {"type": "addRules", "rules": rules, "behavior": "allow", "destination": "localSettings"}
    ]


def do_chore(actor: Actor, chore: Chore | None = None, *, asking: bool = False) -> None:
    chore = chore or actor.random.choice(CHORES)
    actor.prompt(chore.prompt)
    actor.run(*look_into(actor, chore))
    if actor.random.random() < 0.4:
        actor.delegate((f"Find the callers of {chore.search}", lambda agent: survey(agent, 1)))
    actor.run(edit(actor, chore))
    if actor.random.random() < 0.3:
        actor.finish("That should do it.", (TEST_GATE, "3 tests fail. Fix them before you stop."))
        actor.run(tests(failing=3), edit(actor, chore))
    actor.run(tests())
    if asking:
        actor.ask(bash("git push origin HEAD", "Push the branch"), allow_rule("git push:*"))
    actor.finish(chore.reply)


def survey(agent: Actor, files: int) -> str:
    chores = agent.random.sample(CHORES, files)
    for chore in chores:
        agent.run(*look_into(agent, chore))
    return f"Worth a look: {', '.join(chore.file for chore in chores)}."
