"""The columns that several tables share, so that their rows line up."""

from __future__ import annotations

from hookwatch.labels import PlaceNames, branch_name
from hookwatch.rows import Session
from hookwatch_tui.draw.lines import Line, TableColumn
from hookwatch_tui.theme import ACCENT, BOLD, MUTED

# Below this width, a list gives a row two lines or leaves out all but its main columns.
NARROW = 60

PLACE = TableColumn("project", lambda table: max(18, min(table * 3 // 10, 32)))
COST = TableColumn("cost", 7, right=True)


def place_cell(session: Session, places: PlaceNames, width: int, *, quiet: bool = False) -> Line:
    """`shop@fix-cart`, shortened so that the branch stays readable."""
    name = places.fit(session, width)
    project, at, branch = name.partition("@") if branch_name(session) else (name, "", "")
    return [(project, MUTED if quiet else BOLD), (at, MUTED), (branch, MUTED if quiet else ACCENT)]
