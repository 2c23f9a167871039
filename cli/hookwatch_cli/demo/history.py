"""Some weeks of finished sessions, for the charts, the reports and the search."""

from __future__ import annotations

import calendar
import random
import time
from pathlib import Path

from hookwatch_cli.demo.actor import OPUS, SONNET, Actor
from hookwatch_cli.demo.stage import Past
from hookwatch_cli.demo.user_hooks import OLDER_HOOKS, USER_HOOKS
from hookwatch_cli.demo.work import CHORES, do_chore

DAYS = 29
# Before that, there are only transcripts to import, as for anyone who has just installed.
DAYS_WITH_HOOKS = 2
_PROJECTS = ("shop", "shop", "billing-api", "billing-api", "mobile", "docs-site")
_DAY_S = 86_400


def write_history(claude: Path, spool: Path, now: float) -> None:
    dice = random.Random("history")
    for day in range(DAYS, 0, -1):
        weekend = time.localtime(now - day * _DAY_S).tm_wday >= calendar.SATURDAY
        for number in range(1 if weekend else dice.randint(3, 7)):
            start = now - day * _DAY_S + dice.uniform(-3600, 3600)
            stage = Past(start, spool if day <= DAYS_WITH_HOOKS else None)
            actor = Actor(
                stage,
                claude,
                dice.choice(_PROJECTS),
                seed=f"{day}.{number}",
                model=dice.choice((SONNET, OPUS, OPUS)),
                context_tokens=dice.randint(100_000, 140_000),
                user_hooks=USER_HOOKS if day <= DAYS_WITH_HOOKS else OLDER_HOOKS,
            )
            chores = dice.sample(CHORES, dice.randint(2, 4))
            actor.start(chores[0].title)
            for chore in chores:
                do_chore(actor, chore, asking=dice.random() < 0.5)
                stage.pause(dice.uniform(30, 600))
            actor.end()
