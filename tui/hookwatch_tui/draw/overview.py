"""Lay out the Overview's rows. Prompts, loops and sessions share their first columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len

from hookwatch.labels import PlaceNames, place_name
from hookwatch.output.text import one_line
from hookwatch.rows import Session
from hookwatch_tui.draw.columns import place_cell
from hookwatch_tui.draw.lines import GAP, Line, Span, TableColumn, TableLayout, fit, spread
from hookwatch_tui.theme import FAINT, MUTED, PLAIN

STATE_WIDTH = 9
# In a table at least this wide, the state also shows how long it has lasted.
WIDTH_FOR_AGE = 90
WIDTH_FOR_TITLE = 110


class Cells(NamedTuple):
    """What differs between the kinds of row."""

    state: Span
    text: Line
    # Figures at the right edge, such as the cost.
    facts: Line
    age: str = ""
    # A session that needs nothing is dimmed.
    quiet: bool = False


# Takes the table's width.
MakeCells: TypeAlias = Callable[[int], Cells]


class OverviewLayout:
    def __init__(self, sessions: Sequence[Session]) -> None:
        self._places = PlaceNames(sessions)
        longest = max([len("project"), *(cell_len(place_name(row)) for row in sessions)])
        self._table = TableLayout(
            TableColumn("state", lambda table: STATE_WIDTH + 4 * (table >= WIDTH_FOR_AGE)),
            TableColumn("project", lambda table: min(longest, max(26, table // 4))),
            TableColumn("title", lambda table: table // 6, min_table_width=WIDTH_FOR_TITLE),
            TableColumn("activity", 1, grow=1),
        )

    def header(self, facts: Callable[[int], Line], width: int) -> Line:
        titles = [(title, MUTED) for title in ("state", "project", "title", "activity")]
        rest = spread([titles.pop()], facts(width), self._table.widths(width)[-1])
        return self._table.row(width, *titles, rest)

    def row(self, make: MakeCells, session: Session | None, width: int) -> Line:
        cells = make(width)
        state_width, place_width, _, rest = self._table.widths(width)
        state = [cells.state]
        if cells.age and width >= WIDTH_FOR_AGE:
            state = spread(state, [(cells.age, MUTED)], state_width)
        return self._table.row(
            width,
            state,
            place_cell(session, self._places, place_width, quiet=cells.quiet) if session else [],
            (one_line(session.title if session else None), MUTED if cells.quiet else PLAIN),
            spread(cells.text, cells.facts, rest),
        )

    def narrow_head(self, make: MakeCells, session: Session | None, width: int) -> Line:
        """In a side pane a row has two lines. This one says who, and `narrow_text` says what."""
        cells, room = make(width), width - STATE_WIDTH - 1
        place = place_cell(session, self._places, room, quiet=cells.quiet) if session else []
        return fit([*fit([cells.state], STATE_WIDTH + 1), *place], width)

    def continuation(self, line: Callable[[int], Line], width: int) -> Line:
        """A further line of a row, under its project."""
        indent = self._table.widths(width)[0] + GAP
        return [(" " * indent, PLAIN), *fit(line(width - indent), width - indent)]


def with_note(note: Span, make: MakeCells, width: int) -> Cells:
    cells = make(width)
    return cells._replace(text=[note, (" · ", FAINT), *cells.text])


def narrow_text(text: Callable[[int], Line], width: int) -> Line:
    return fit([("  ", PLAIN), *text(width - 2)], width)
