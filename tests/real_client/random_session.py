"""Drive the real client through a random mix of actions, and compare hookwatch with the script.

Each action scripts the API, types, waits for the client and writes down what it made happen.
hookwatch is never asked what to wait for, so it can't influence the record.
"""

import random

from hookwatch.labels import session_label
from tests.real_client.scenarios import MET, NOT_MET, TEAMS
from tests.support.client_run import AgentLane, ClientRun
from tests.support.mock_api import Lane, Reply, call, say
from tests.support.real_client import PERMISSION_DIALOG
from tests.support.sandbox import wait_for

ACTIONS = []
# The user's Stop hook. It blocks once for each line in `blocks`, and waits while `hold` exists.
GATE = """
if [ -e hold ]; then touch holding; while [ -e hold ]; do sleep 0.1; done; fi
[ -s blocks ] || exit 0
sed 1d blocks >blocks.new; cat blocks.new >blocks; echo Not yet >&2; exit 2
"""
# The client starts these turns itself, so the script doesn't know their text.
AUTOMATIC = "(automatic)"


def action(method):
    ACTIONS.append(method)
    return method


def differences(sandbox, seed, length=8, on_finish=lambda run: None):
    """Play one seed. Returns a line for each thing that hookwatch got wrong."""
    chance = random.Random(seed)
    with ClientRun(sandbox, *(["--mod"] if seed % 2 else [])) as run:
        session = RandomSession(run, chance)
        try:
            for _ in range(length):
                chosen = chance.choice(ACTIONS)
                session.doing = chosen.__name__
                run.note(session.doing)
                chosen(session)
            return session.finish()
        finally:
            on_finish(run)


class RandomSession:
    def __init__(self, run, chance):
        self.run, self.api, self.chance = run, run.api, chance
        self.doing = "start"
        self.wrong = []
        self.turns, self.prompts, self.loops, self.calls = [], [], [], {}
        self._serial = 0
        self._stops = 0
        # Set when the client's own totals may lack a request, so that they can't be compared.
        self._lost_totals = False
        (run.sandbox.project / "gate.sh").write_text(GATE)
        run.claude.add_hook("Stop", "sh gate.sh")
        self.api.add_lane("compact", Lane([], last="detailed summary"))
        self._open()

    @action
    def plain_prompt(self):
        self._prompt("completed")
        self._settle("done")

    @action
    def tool_calls(self):
        commands = self.chance.choices(["sh -c true", "sh -c false"], k=self.chance.randint(1, 3))
        self._prompt(
            "completed", *(self._call(c, "ok" if "true" in c else "failed") for c in commands)
        )
        self._settle("done")

    @action
    def allow_a_prompt(self):
        self._prompt("completed", self._asking_call("ok"))
        self._answer("enter", "allowed")
        self._settle("done")

    @action
    def refuse_a_prompt(self):
        self._prompt("interrupted", self._asking_call("denied"))
        self._answer("escape", "denied")
        self._settle("idle", stops=0)

    @action
    def answer_a_question(self):
        options = [{"label": label, "description": label} for label in ("Red", "Blue")]
        question = {"question": "Which colour?", "header": "Colour", "options": options}
        reply = call("AskUserQuestion", questions=[question | {"multiSelect": False}])
        self._prompt("completed", reply)
        self._answer("enter", "allowed", dialog="to navigate")
        self._settle("done")

    @action
    def escape_during_a_call(self):
        self._start_slow_call("interrupted", "interrupted")
        self.terminal.press("escape")
        self._settle("idle", stops=0)

    @action
    def escape_during_a_reply(self):
        reply = Reply([{"type": "text", "text": "Well"}] * 2, pause_s=600)
        self._prompt("interrupted", reply)
        wait_for(lambda: any(request.reply is reply for request in self.api.requests))
        self._expect("working")
        self.terminal.press("escape")
        self._lost_totals = True
        self._settle("idle", stops=0)

    @action
    def escape_during_a_loop(self):
        (self.run.sandbox.project / "blocks").write_text("x\nx\n")
        self._start_slow_call("interrupted", "interrupted", say("Done."), say("Done."), loops=1)
        self.terminal.press("escape")
        self.loops.append((2, "interrupted"))
        self._settle("idle", stops=2)

    @action
    def queue_during_a_call(self):
        name = self._start_slow_call("completed", "ok")
        self._type(self._name("queued"))
        self.run.end_call(name)
        self._settle("done")

    @action
    def queue_and_escape(self):
        self._start_slow_call("interrupted", "interrupted")
        self._prompt("completed")
        self.terminal.press("escape")
        self._settle("done")

    @action
    def prompt_during_a_stop_hook(self):
        hold, holding = (self.run.sandbox.project / name for name in ("hold", "holding"))
        hold.touch()
        self._prompt("completed")
        wait_for(holding.exists, "the Stop hook")
        self._prompt("completed")
        self._expect("working")
        holding.unlink()
        hold.unlink()
        self._settle("done", stops=2)

    @action
    def api_error(self):
        failures = len(self.run.events("StopFailure"))
        self._prompt("failed", Reply(status=401))
        self.run.wait_event("StopFailure", failures + 1)
        self._settle("failed", stops=0)

    @action
    def stop_loop(self):
        blocks = self.chance.choice([1, 2, 4, 9])
        (self.run.sandbox.project / "blocks").write_text("x\n" * blocks)
        self._prompt("completed")
        self._end_loop(blocks)

    @action
    def goal_loop(self):
        blocks, goal = self.chance.randint(1, 4), self._name("goal")
        self.api.add_lane("judge", Lane([NOT_MET] * blocks + [MET], last="stopping condition"))
        self._type(f"/goal {goal}")
        self.turns.append((f"/goal {goal}", "completed"))
        self._end_loop(blocks)

    @action
    def subagent(self):
        self._delegate()

    @action
    def clear_while_a_subagent_works(self):
        self._delegate(meanwhile=self._clear)

    @action
    def teammate(self):
        self._delegate(name=self._name("mate"))

    @action
    def background_shell(self):
        name = self._name("shell")
        command = self.run.slow_command(name)
        self._prompt("completed", self._call(command, "ok", run_in_background=True))
        self._wait_for_client("shell")
        self._expect("done", background_shells=1)
        self.run.end_call(name)
        self.turns.append((AUTOMATIC, "completed"))
        self._settle("done")

    @action
    def clear(self):
        self._clear()
        self._expect("idle")
        self.plain_prompt()

    @action
    def compact(self):
        self.plain_prompt()
        self.plain_prompt()
        compactions = len(self.run.events("PostCompact"))
        self.terminal.submit("/compact")
        self.run.wait_event("PostCompact", compactions + 1)
        self._wait_for_client("idle", stops=0)
        self._expect("done", "idle")

    @action
    def exit_and_resume(self):
        self.plain_prompt()
        self._exit()
        self._open("--resume", self.run.events("Stop")[-1]["session_id"])

    @action
    def crash_on_a_prompt_and_resume(self):
        self._prompt("interrupted", self._asking_call("interrupted"))
        self.terminal.wait_for(PERMISSION_DIALOG)
        self._expect("waiting", pending=1)
        self._wait_for_transcript()
        self.terminal.close()
        self.prompts.append("abandoned")
        self._lost_totals = True
        self._expect()
        self._open("--resume", self.run.events("PermissionRequest")[-1]["session_id"])

    def finish(self):
        self.doing = "the end"
        self._exit()
        sql = self.run.sandbox.sql
        found = sql("select prompt, outcome from turns order by started_at")
        typed = {prompt for prompt, _ in self.turns}
        turns = [(t["prompt"] if t["prompt"] in typed else AUTOMATIC, t["outcome"]) for t in found]
        self._compare("turns", turns, self.turns)
        self._compare("tags", [t for t in found if "<" in (t["prompt"] or "<")], [])
        found = sql("select outcome from permissions order by asked_at")
        self._compare("prompts", [row["outcome"] for row in found], self.prompts)
        found = sql("select blocks, outcome from stop_loops order by started_at")
        self._compare("loops", [(row["blocks"], row["outcome"]) for row in found], self.loops)
        found = sql(
            "select input ->> 'description' as name, outcome from tool_calls "
            "where tool_name = 'Bash'"
        )
        self._compare(
            "calls",
            sorted((row["name"], row["outcome"]) for row in found),
            sorted(self.calls.items()),
        )
        self._compare("open agents", sql("select agent_id from agents where ended_at is null"), [])
        self._compare_tokens(sql("select message_id, input_tokens, output_tokens from usage"))
        return self.wrong

    def _compare_tokens(self, rows):
        billed = [request for request in self.api.requests if request.reply.status == 200]
        # The client's own requests have no transcript line. They show only in its totals.
        listed = [r for r in billed if r.lane not in ("side", "judge", "compact")]
        # An aborted response has a line only if one of its blocks was complete.
        aborted = {request.message_id for request in listed if request.reply.pause_s}
        listed = [request for request in listed if request.message_id not in aborted]
        self._compare(
            "responses",
            sorted(
                tuple(row.values()) for row in rows if row["message_id"] not in {None, *aborted}
            ),
            [(r.message_id, r.usage["input_tokens"], r.usage["output_tokens"]) for r in listed],
        )
        if not self._lost_totals:
            total = sum(request.usage["input_tokens"] for request in billed)
            self._compare("all input tokens", sum(row["input_tokens"] for row in rows), total)

    def _compare(self, what, found, expected):
        if found != expected:
            self.wrong.append(f"{self.doing}: {what}: expected {expected}, found {found}")

    def _expect(self, *labels, pending=0, loops=0, background_shells=0):
        """The one live session has one of these labels. With none, no session is live."""

        def shown():
            status = self.run.hookwatch.status()
            sessions = [(session_label(row), row.background_shells) for row in status.sessions]
            return sessions, len(status.pending), len(status.loops)

        right = [([(label, background_shells)], pending, loops) for label in labels] or [([], 0, 0)]
        try:
            wait_for(lambda: shown() in right, timeout=10)
        except AssertionError:
            self._compare("sessions, prompts and loops", shown(), right[0])

    def _name(self, kind):
        self._serial += 1
        return f"{kind}{self._serial}x"

    def _open(self, *args):
        starts = len(self.run.events("SessionStart"))
        self.terminal = self.run.open(*args, env=TEAMS | {"CLAUDE_CODE_MAX_RETRIES": "0"})
        self.run.wait_event("SessionStart", starts + 1)
        self._expect("idle")

    def _clear(self):
        starts = len(self.run.events("SessionStart"))
        self.terminal.submit("/clear")
        self.run.wait_event("SessionStart", starts + 1)

    def _exit(self):
        # With teammates, `/exit` would ask what to do about them.
        self.terminal.process.terminate()
        self.terminal.wait_exit()
        self._expect()

    def _type(self, text):
        prompts = len(self.run.events("UserPromptSubmit"))
        self.terminal.submit(text)
        self.run.wait_event("UserPromptSubmit", prompts + 1)

    def _prompt(self, outcome, *replies):
        self.api.script(*replies)
        self.turns.append((self._name("prompt"), outcome))
        self._type(self.turns[-1][0])

    def _call(self, command, outcome, **options):
        name = self._name("call")
        self.calls[name] = outcome
        return call("Bash", command=command, description=name, **options)

    def _asking_call(self, outcome):
        return self._call(f"touch {self._name('file')}", outcome)

    def _start_slow_call(self, turn_outcome, call_outcome, *earlier_replies, loops=0):
        name = self._name("slow")
        slow_call = self._call(self.run.slow_command(name), call_outcome)
        self._prompt(turn_outcome, *earlier_replies, slow_call)
        self.run.wait_call(name)
        self._expect("working", loops=loops)
        return name

    def _answer(self, key, outcome, dialog=PERMISSION_DIALOG):
        self.terminal.wait_for(dialog)
        self._expect("waiting", pending=1)
        self.terminal.answer(key, dialog)
        self.prompts.append(outcome)

    def _end_loop(self, blocks):
        capped = blocks > 8
        self.loops.append((blocks, "capped" if capped else "passed"))
        self._settle("capped" if capped else "done", stops=blocks + (not capped))

    def _delegate(self, meanwhile=lambda: None, **options):
        """A background agent works on after the turn, perhaps asks, and then wakes its parent."""
        job, answer = self._name("job"), self.chance.choice([None, "allowed", "denied"])
        replies = [self._call(self.run.slow_command(job), "ok")]
        replies += [self._asking_call("ok" if answer == "allowed" else "denied")] if answer else []
        self.api.add_lane(job, AgentLane(replies, first=f"Do {job}"))
        self._prompt("completed", call("Agent", description="a job", prompt=f"Do {job}", **options))
        self.run.wait_call(job)
        self._wait_for_client("busy")
        self._wait_for_transcript()
        meanwhile()
        self._expect("working")
        self.run.end_call(job)
        if answer:
            self._answer("enter" if answer == "allowed" else "escape", answer)
        self.turns.append((AUTOMATIC, "completed"))
        self._settle("done")

    def _settle(self, label, stops=1):
        self._wait_for_client("idle", stops)
        self._expect(label)

    def _wait_for_client(self, status, stops=1):
        self._stops += stops
        self.run.wait_event("Stop", self._stops)
        self.run.wait_status(status, pid=self.terminal.process.pid)

    def _wait_for_transcript(self):
        """The client writes its transcript a moment late."""
        wanted = [r for r in self.api.requests if r.lane == "main"][-1].message_id.encode()
        files = self.run.sandbox.claude.glob
        wait_for(lambda: any(wanted in f.read_bytes() for f in files("projects/*/*.jsonl")))
