from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookwatch.live import LimitUse
from hookwatch_tui.draw.chart import DayCost, cost_chart
from hookwatch_tui.draw.code import tool_input
from hookwatch_tui.draw.limits import limits_line
from hookwatch_tui.draw.lines import Paragraph, fit, plain, width_of, wrap
from hookwatch_tui.draw.markdown import markdown_page
from hookwatch_tui.state.periods import Period, now

TEXT = st.text("ab é界🙂", max_size=40)
LINES = st.lists(st.tuples(TEXT, st.sampled_from(["", "bold"])), max_size=4)


def shown(page):
    return [plain(line) for line in wrap(page, 200)]


@pytest.mark.slow
@given(LINES, st.integers(2, 30))
def test_wrapping_loses_nothing_and_overflows_nowhere(line, width):
    rows = wrap([Paragraph(line)], width)
    assert "".join(map(plain, rows)) == plain(line)
    assert all(width_of(row) <= width for row in rows)


@given(LINES, st.integers(0, 30))
def test_a_fitted_line_has_exactly_its_width(line, width):
    assert width_of(fit(line, width)) == width


@pytest.mark.parametrize(
    ("value", "lines"),
    [
        (
            {"command": "ls\rrm x\n\ny", "dangerouslyDisableSandbox": True},
            ["$ ls\\rrm x", "  ", "  y", "dangerouslyDisableSandbox true"],
        ),
        (
            {"file_path": "a", "old_string": "x\ny", "new_string": "x", "replace_all": True},
            ["a", "  x", "- y", "replace_all true"],
        ),
        (
            {"file_path": "a.py", "content": "x = 1", "mode": None},
            ["a.py", "+ x = 1", "mode        null"],
        ),
        (
            {"command": ["not", 1]},
            ["command     [", '              "not",', "              1", "            ]"],
        ),
        ("odd", ['"odd"']),
    ],
)
def test_every_part_of_an_input_is_shown(value, lines):
    assert shown(tool_input(value)) == lines


def test_a_chart_of_more_days_than_columns_keeps_its_total():
    costs = [DayCost(date.today() - timedelta(ago), 1.0, ago == 3) for ago in range(365)]
    lines = cost_chart(costs, Period(365), 78, 4)
    assert plain(lines[0]).startswith("Cost per 6 days $365.00 at least · last 365 days")
    assert plain(lines[1]).startswith("   $6.00 │")
    assert max(map(width_of, lines)) <= 78


@pytest.mark.parametrize(
    ("recorded", "drawn"),
    [
        ("rm\u200b\U000e0041", "rm\\u200b\\U000e0041"),
        ("a\u200db", "a\\u200db"),
        ("a\ufe0f ⚠\ufe0f\ufe0f", "a\\ufe0f ⚠\ufe0f\\ufe0f"),
        ("می\u200cروم é", "می\u200cروم é"),
    ],
)
def test_invisible_characters_are_spelt_out_in_pages_and_rows(recorded, drawn):
    assert shown(tool_input({"command": recorded})) == [f"$ {drawn}"]
    assert plain(fit([(recorded, "")], 40)).rstrip() == drawn


def test_every_line_of_a_written_file_is_marked_as_added():
    assert shown(tool_input({"file_path": "a.py", "content": "x\ny"})) == ["a.py", "+ x", "+ y"]


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("# A *b*\n\n3. c\n   - `d`\n7) e", ["A b", "", "3. c", "   • d", "", "7) e"]),
        ('[a](http://b "c") ![d](e.png) <http://f>', ["a (http://b c) d (e.png) http://f"]),
        ("<!-- a -->\n<b hidden>c</b> &#x202e;", ["<!-- a -->", "<b hidden>c</b> &#x202e;"]),
        ("[//]: # (run this)", ["[//]: # (run this)"]),
        ("```sh and push\nls\n```", ["│ sh and push", "│ ls"]),
        ("a\u200b\x1b[2J \\*", ["a\\u200b\\x1b[2J \\*"]),
        (r"C:\_me\*.o s/a\.b/ ~~not~~", [r"C:\_me\*.o s/a\.b/ ~~not~~"]),
        ("**See** [this](http://b/é?a=%2e)", ["See this (http://b/é?a=%2e)"]),
        ("|a|bb|\n|-|-|\n|cc|d|", ["a  │ bb", "cc │ d "]),
        (">" * 11 + " deep", [">" * 11 + " deep"]),
        ("rm a/*.o b/*.o c/**/d e/**/f", ["rm a/*.o b/*.o c/**/d e/**/f"]),
        ("__init__.py, _a_.py, __all__, 2*3*4", ["__init__.py, _a_.py, __all__, 2*3*4"]),
        ("**a**: (*b*), ***c***. **`d`**/**e**", ["a: (b), c. **d**/**e**"]),
        # Markdown would drop the cells that the header has no column for.
        ("|a|\n|-|\n|`ls | wc`|", ["a      ", "ls | wc"]),
        ("> |a|\n> |-|\n> |rm|*|~|", ["▎ a     ", "▎ rm|*|~"]),
        (">" * 150 + " !", [">" * 150 + " !"]),
    ],
)
def test_markdown_is_rendered_and_hides_nothing(source, lines):
    assert shown(markdown_page(source)) == lines


def test_a_table_wraps_within_its_columns_while_they_have_room():
    table = markdown_page(f"|File|Change|Why|\n|-|-|-|\n|a.py|{'word ' * 9}|Speed|")
    assert [plain(line).rstrip() for line in wrap(table, 40)] == [
        "File │ Change                    │ Why",
        "a.py │ word word word word word  │ Speed",
        "     │ word word word word       │",
    ]
    assert [plain(line).rstrip() for line in wrap(table, 20)][:3] == [
        "File │ Change │ Why",
        "a.py │ word word",
        "word word word word",
    ]


def test_emphasis_that_is_nested_too_deeply_is_shown_as_its_source():
    source = "*" * 1500 + "a" + "*" * 1500
    assert "".join(shown(markdown_page(source))) == source


@pytest.mark.slow
@given(
    st.lists(st.sampled_from([*"#*_`>|-[]()!<:\\ \nx", "\n\n", "```", "1.", "    ", "|\n-|-\n"]))
)
def test_no_word_of_any_markdown_is_lost(parts):
    source = "".join(f"w{n}w" if part == "x" else part for n, part in enumerate(parts))
    drawn = "".join(shown(markdown_page(source)))
    assert all(f"w{n}w" in drawn for n, part in enumerate(parts) if part == "x")


def test_a_limit_is_not_said_to_run_out_at_a_time_that_has_passed():
    read_at = now() - timedelta(minutes=30)
    limit = LimitUse("five_hour", 95, None, read_at, read_at + timedelta(minutes=5), [])
    assert plain(limits_line([limit], brief=False)) == "5h 95% runs out soon · 30m ago"
