"""`hookwatch report` and `hookwatch search`, against answers worked out from history.sql."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest

from hookwatch import HookwatchError
from hookwatch.reports import REPORTS, parse_since, report_sql
from hookwatch.reports.display import _advice, report_table
from hookwatch.reports.hooks import HookQueries
from hookwatch.reports.search import near_match, search_sql, search_terms

SHOP, WORKSHOP = "/home/dev/shop", "/home/dev/o'brien/workshop"
LAST_DAY = datetime(2026, 3, 3, tzinfo=UTC)


def pick(client, query, *names):
    return [tuple(row[name] for name in names) for row in client.sql(query)]


@pytest.mark.slow
def test_cost(client):
    assert client.sql(report_sql("cost")).fetchall() == [
        (date(2026, 3, 1), 1500, 150, 5000, 200, 2.5, False),
        (date(2026, 3, 2), 2000, 200, 1000, 100, 1.0, False),
        (date(2026, 3, 3), 80, 8, 0, 0, 0.25, True),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("project", [(SHOP, 3.5, False), (WORKSHOP, 0.25, True)]),
        ("model", [("opus", 3.25, False), ("haiku", 0.5, False), ("unpriced", None, True)]),
        ("week", [(date(2026, 2, 23), 2.5, False), (date(2026, 3, 2), 1.25, True)]),
        ("branch", [("cart", 2.5, False), ("main", 1.0, False), ("main", 0.25, True)]),
        ("month", [("2026-03", 3.75, True)]),
        ("session", [("shop-1", 3.5, False), ("blog-1", 0.25, True)]),
    ],
)
def test_cost_groupings(client, by, expected):
    assert pick(client, report_sql("cost", by=by), 0, "cost_usd", "incomplete") == expected


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "JST-9"])
def test_a_day_is_the_callers_day(history, zone):
    rows = json.loads(history.run("report", "cost", "-f", "json", env={"TZ": zone}).stdout)
    assert [(row["day"], row["cost_usd"]) for row in rows] == [
        ("2026-03-01", 2.5),
        ("2026-03-03", 1.25),
    ]


@pytest.mark.slow
def test_the_cost_table_has_bars_a_total_and_its_caveats(history):
    lines = history.run("report", "cost").stdout.splitlines()
    assert lines[2].endswith("$2.50   " + "█" * 16)
    assert lines[4].endswith("$0.25*  █▋")
    assert lines[6].split() == ["total", "3,580", "358", "6,000", "300", "$3.75*"]
    assert lines[8] == "Costs are estimates at list price."
    assert lines[9].startswith("* incomplete")


def test_cost_by_session_names_the_title_and_project_even_at_80_columns(client):
    result = client.sql(report_sql("cost", by="session"))
    rows = result.fetchall()
    assert (rows[0].project, rows[0].title) == (SHOP, "Fix the cart")
    lines = next(report_table(REPORTS["cost"], result.schema, rows, width=80)).splitlines()
    assert lines[2].split()[:5] == ["shop-1", "shop", "Fix", "the", "cart"]
    assert lines[-1].split() == ["total", "3,580", "358", "6,000", "$3.75*"]


def test_tools(client):
    names = ("tool_name", "calls", "failures", "denied", "p50_ms", "p95_ms")
    assert pick(client, report_sql("tools"), *names) == [
        ("Bash", 4, 2, 1, 200, 1100),
        ("Edit", 1, 0, 0, 5, 5),
    ]


def test_permissions(client):
    assert pick(client, report_sql("permissions"), "allow_rules", "wait_ms", "saved_ms") == [
        (["Bash(npm test *)"], 400000, 400000),
        (["Bash(git push)"], 201000, None),
        (["Edit(//src/**)"], 150000, 150000),
        (None, 40000, None),
        (None, 5000, None),
        (["WebFetch(domain:docs.example.org)"], 3000, 3000),
        (["mcp__db__query"], 1000, 1000),
    ]


@pytest.mark.slow
def test_no_rule_is_advised_for_what_was_denied(history):
    summary, _, rules = history.run("report", "permissions").stdout.partition("(69%):\n")
    assert "Kept waiting for 13m20s over 10 prompts." in summary
    assert json.loads(f"[{rules}]") == ["Bash(npm test *)", "Edit(//src/**)"]


@pytest.mark.slow
def test_loops(history, client):
    assert pick(client, report_sql("loops"), "project", "blocks", "duration_ms", "cost_usd") == [
        (WORKSHOP, 2, 120000, None),
        (SHOP, 9, 300000, 0.75),
    ]
    shown = history.run("report", "loops").stdout
    assert "capped, stuck" in shown
    assert "2 loops, 11 blocks, at least $0.75." in shown
    cut = history.run("report", "loops", "--limit", "1").stdout
    assert "… and 1 more" in cut
    assert cut.partition("\n\n")[2] == shown.partition("\n\n")[2]


@pytest.mark.slow
def test_hooks(client):
    names = ("command", "wait_ms", "runs", "failures", "blocked", "max_ms", "last_failure")
    assert pick(client, report_sql("hooks"), *names) == [
        ("./check.sh", 10000, 2, 0, 1, 6000, None),
        ("./types.sh", 3000, 1, 0, 0, 3000, None),
        ("./guard.sh", 1500, 2, 0, 0, 1000, None),
        (None, 800, 1, 0, 0, 800, None),
        ("./lint.sh", 40, 2, 2, 0, 30, "timeout"),
        ("./format.sh", 0, 1, 0, 0, 2000, None),
        ("./upload.sh", 0, 1, 0, 0, 50000, None),
    ]


@pytest.mark.slow
def test_working_time_leaves_out_the_wait_for_a_person(client):
    (share,) = client.sql(HookQueries(project="workshop").share())
    # A turn of a minute, and a hook of 10 ms just before it.
    assert (share.hook_ms, share.working_ms) == (40, 60_010)
    (share,) = client.sql(HookQueries(project="shop").share())
    assert share.hook_ms == 15_300
    # The prompts, never resolved, cover the turn from 10:00 on. The subagent worked for 30 minutes.
    assert share.working_ms == 15_300 + 1_800_000


def test_errors(client):
    assert pick(client, report_sql("errors"), "source", "name", "count", "error") == [
        ("tool", "Bash", 2, "Exit code 127 boom"),
        ("api", "turn", 1, "rate_limit"),
        ("hook", "./lint.sh", 1, "timeout"),
        ("hook", "./lint.sh", 1, "not found"),
        ("api", "subagent", 1, "overloaded"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", REPORTS)
def test_all_filters_apply_to_every_report(client, name):
    everything = client.sql(report_sql(name)).fetchall()
    # Only the workshop was active on the last day.
    recent = client.sql(report_sql(name, since=LAST_DAY)).fetchall()
    assert recent == client.sql(report_sql(name, project="workshop")).fetchall() != everything
    assert recent == client.sql(report_sql(name, client="codex")).fetchall()


@pytest.mark.parametrize(
    ("project", "expected"),
    [
        ("shop", [SHOP]),
        ("dev/shop/", [SHOP]),
        (WORKSHOP, [WORKSHOP]),
        ("/home/dev", [SHOP, WORKSHOP]),
        ("/home/dev/sho", []),
        ("%", []),
        ("$since' or true --\n", []),
    ],
)
def test_a_project_is_a_name_or_a_path(client, project, expected):
    rows = client.sql(report_sql("cost", project=project, by="project"))
    assert [row.project for row in rows] == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", REPORTS)
def test_shown_sql_gives_the_report(history, name):
    options = (name, "--since", "2026-03-01", "--project", "/home/dev")
    query = history.run("report", *options, "--show-sql").stdout
    assert not set(query) & set('"$`!'), "it could not be pasted between double quotes"
    assert history.sql(query) == json.loads(history.run("report", *options, "-f", "json").stdout)


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_fits_80_columns(client, name):
    result = client.sql(report_sql(name))
    table = next(report_table(REPORTS[name], result.schema, result.fetchall(), width=80))
    assert max(map(len, table.splitlines())) <= 80


@pytest.mark.slow
def test_an_empty_report_says_so(history):
    done = history.run("report", "tools", "--project", "nowhere")
    assert (done.stdout, done.stderr) == ("", "Nothing to report in the project nowhere.\n")


def test_since():
    for text in ("36h", "1.5d", " 36 Hours", "2160min"):
        ago = datetime.now(UTC) - parse_since(text)
        assert round(ago / timedelta(hours=1)) == 36
    assert parse_since("2026-03-03t02:00+02:00") == LAST_DAY
    for text in ("", "7", "3mo", "2026-13-01", "9999999999d"):
        with pytest.raises(HookwatchError, match="is not a time"):
            parse_since(text)


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("café", ["Edit", "prompt", "reply", "prompt"]),
        ('"it\'s" c:\\new', ["Bash"]),
        ("100%", ["reply"]),
        ("f_x", []),
        ("cart café", ["prompt"]),
        ('"the café"', ["reply", "prompt"]),
        ("“café cart” fix", ["prompt"]),
        ('"cart café"', []),
        ("afresh build", ["Bash"]),
        ("build description", []),
        ('"', ["Bash"]),
        # A key, and the letter of an escape, are not part of the input's text.
        ("new_string", []),
        ("nls", []),
    ],
)
def test_search(client, text, sources):
    rows = client.sql(search_sql(search_terms(text))).fetchall()
    assert [row.source for row in rows] == sources
    assert all(term in row.snippet.lower() for row in rows for term in search_terms(text))


@pytest.mark.slow
def test_search_filters(client):
    recent = pick(client, search_sql(["café"], since=LAST_DAY), "source")
    assert recent == pick(client, search_sql(["café"], project="workshop"), "source")
    assert recent == pick(client, search_sql(["café"], client="codex"), "source")
    assert recent == [("Edit",), ("prompt",)]


@pytest.mark.slow
def test_shell_quotes_make_a_phrase_unless_nothing_has_it(history):
    def search(*words):
        done = history.run("search", *words, "-f", "json")
        return len(json.loads(done.stdout)), done.stderr

    assert search("fix", "the") == (2, "")
    assert search("fix the") == (1, "")
    assert search("cart fix") == (
        1,
        "Nothing has that phrase. These have all of its words.\n",
    )
    assert search('"cart fix"')[0] == 0


@pytest.mark.slow
def test_search_shows_text_safely_and_says_when_there_is_more(history):
    done = history.run("search", "CAFÉ", "--project", "shop", "--limit", "1")
    assert done.stdout.splitlines()[2].endswith("the CAFÉ is 100% fixed \\x1b[2J")
    assert "--limit 0 shows all" in done.stderr


def test_a_snippet_for_a_narrow_column_starts_just_before_its_match():
    snippet = "…that the payment provider's Stripe webhook uses backoff"
    assert near_match(snippet, ["backoff", "stripe"]) == "…ovider's Stripe webhook uses backoff"
    assert near_match("The Stripe webhook", ["stripe"]) == "The Stripe webhook"


@pytest.mark.slow
def test_a_report_loads_nothing_heavy(history):
    argv = [sys.executable, "-X", "importtime", "-m", "hookwatch_cli", "report", "cost"]
    done = subprocess.run(argv, env=history.env, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hookwatch.result" in loaded
    assert not loaded & {"rich", "textual", "duckdb", "aiohttp", "asyncio", "psutil", "pandas"}


def test_advised_rules_with_invisible_characters_are_escaped_as_json():
    rule = "Bash(ls\xad\u202e\U000e0041)"
    _, advised = _advice([SimpleNamespace(saved_ms=1000, allow_rules=[rule])], 1000)
    assert advised.isascii() and json.loads(advised) == rule
