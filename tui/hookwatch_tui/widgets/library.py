"""The SQL screen's side bar: the named reports, the schema and earlier queries."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from hookwatch.output.text import one_line
from hookwatch.reports import REPORTS, report_sql
from hookwatch.reports.schema import TableInfo
from hookwatch_tui.draw.lines import Line, fit, spread
from hookwatch_tui.state.periods import Period
from hookwatch_tui.theme import FAINT, MUTED, PLAIN
from hookwatch_tui.widgets.row_list import ListEntry, RowList, section, spacer


@dataclass(frozen=True, slots=True)
class Snippet:
    about: str
    # A whole query, a column's name to insert, or a table to unfold.
    query: str | None = None
    column: str | None = None
    table: str | None = None


def _typed(name: str, type: str, width: int) -> Line:
    short = type.lower().replace("timestamp with time zone", "time")
    return spread([(f"   {name}", PLAIN)], [(short, FAINT)], width)


class Library(RowList[Snippet]):
    BORDER_TITLE = "Library"

    def __init__(self) -> None:
        super().__init__(id="library")
        self.unfolded: set[str] = set()

    def populate(self, tables: list[TableInfo], queries: list[str]) -> None:
        period = Period()
        entries: list[ListEntry[Snippet]] = [section("Reports")]
        for name, report in REPORTS.items():
            snippet = Snippet(f"{report.summary}, {period}", query=report_sql(name, period.start))
            entries.append(ListEntry(partial(fit, [(name, PLAIN)]), f"report {name}", snippet))
        entries += [spacer(), section("Schema")]
        for table in tables:
            mark = "▾ " if table.name in self.unfolded else "▸ "
            draw = partial(fit, [(mark, MUTED), (table.name, PLAIN)])
            entries.append(
                ListEntry(draw, f"table {table.name}", Snippet(table.description, table=table.name))
            )
            for column in table.columns if table.name in self.unfolded else ():
                snippet = Snippet(f"{column.type}. {column.description}", column=column.name)
                key = f"column {table.name}.{column.name}"
                entries.append(ListEntry(partial(_typed, column.name, column.type), key, snippet))
        entries += [spacer(), section("Query history")] if queries else []
        for query in queries:
            draw = partial(fit, [(one_line(query), MUTED)])
            entries.append(ListEntry(draw, f"query {query}", Snippet(query, query=query)))
        self.show(entries)
