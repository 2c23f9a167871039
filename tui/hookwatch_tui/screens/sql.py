"""The SQL screen: an editor, its result, and a library of reports and tables."""

from __future__ import annotations

import time
from datetime import datetime
from functools import partial
from typing import ClassVar

import orjson
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from hookwatch.errors import HookwatchError
from hookwatch.output.formats import render, unique_names
from hookwatch.output.text import count, milliseconds, one_line
from hookwatch.reports import schema
from hookwatch.result import Result
from hookwatch_tui.actions import saving
from hookwatch_tui.dialogs.detail import DetailDialog
from hookwatch_tui.dialogs.text import TextDialog
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.hints import NO_MATCH, empty_state
from hookwatch_tui.draw.lines import Line, Page, prose, wrap
from hookwatch_tui.screens.tab_screen import BACK, TabScreen
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.state.background import in_thread
from hookwatch_tui.theme import BAD, MUTED
from hookwatch_tui.widgets.canvas import Canvas
from hookwatch_tui.widgets.editor import EXAMPLE, Editor
from hookwatch_tui.widgets.grid import Grid, QueryRows
from hookwatch_tui.widgets.library import Library
from hookwatch_tui.widgets.row_list import RowList

# A longer result is cut for display. Saving it runs the query again, to get all rows.
MAX_SHOWN_ROWS = 20_000
_START = empty_state(
    "Ask your history anything.",
    "`^r` runs the query.",
    "`tab` reaches the reports and the schema.",
)


def _read(result: Result, query: str) -> QueryRows:
    answer = QueryRows(query, result.schema)
    for batch in result.batches():
        answer.rows += batch
        if len(answer.rows) > MAX_SHOWN_ROWS:
            answer.rows, answer.complete = answer.rows[:MAX_SHOWN_ROWS], False
            break
    return answer


class SqlScreen(TabScreen):
    TAB = "sql"
    ABOUT = (
        "Queries are DuckDB's SQL, and read-only. `esc` leaves the editor, so that the other keys "
        "work. In the library, `enter` runs a report or an earlier query, unfolds a table, or "
        "inserts a column. In the results, `h` and `l` move sideways."
    )
    FILTER_HINT = "filter the rows of the result"
    AUTO_FOCUS = "Editor"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "ctrl+c,escape", "cancel", "cancel", priority=True, tooltip="cancel the running query"
        ),
        Binding(
            "ctrl+r,f5,ctrl+enter,ctrl+j",
            "run",
            "run",
            priority=True,
            tooltip="run the query, or the selected part",
        ),
        Binding("escape", "leave_editor", "leave editor", priority=True),
        BACK,
        Binding(
            "ctrl+p,ctrl+up",
            "recall(1)",
            "earlier",
            priority=True,
            tooltip="recall an earlier query",
        ),
        Binding(
            "ctrl+n,ctrl+down", "recall(-1)", "recall a later query", priority=True, show=False
        ),
        Binding("i", "edit", "edit", tooltip="go to the editor"),
        Binding("c", "copy('csv')", "copy CSV", tooltip="copy the result as CSV"),
        Binding("C", "copy('markdown')", "copy the result as Markdown", show=False),
        Binding("w", "save", "save", tooltip="save the result as CSV, JSON or Markdown"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._tables: list[schema.TableInfo] = []
        self._answer = QueryRows("")
        self._placeholder: Page = _START
        self._running_query: Result | None = None
        self._started = 0.0
        self.library, self.grid = Library(), Grid()
        self.editor = Editor()
        self.about = Canvas(self._draw_about, id="about")

    def compose_body(self) -> ComposeResult:
        yield Horizontal(Vertical(self.editor, self.grid), self.library)
        yield self.about

    async def load(self) -> None:
        self._tables = await in_thread(schema.tables, self.client)

    def populate(self) -> None:
        self.library.populate(self._tables, self.state.preferences.queries)
        empty = NO_MATCH if self._answer.rows else self._placeholder
        self.grid.show_rows(self._answer, self.filter, empty)
        self.refresh_bindings()

    def tick(self) -> None:
        super().tick()
        if self._running_query is not None:
            self.grid.border_title = f"Running for {time.monotonic() - self._started:.0f}s…"

    def on_descendant_focus(self) -> None:
        self.about.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "cancel":
                return self._running_query is not None
            case "leave_editor":
                return self.focused is self.editor
            case "recall":
                return self.focused is self.editor and bool(self.state.preferences.queries)
            case "copy" | "save":
                return bool(self._answer.columns)
        return super().check_action(action, parameters)

    def action_edit(self) -> None:
        self.set_focus(self.editor)

    def action_leave_editor(self) -> None:
        self.set_focus(self.grid if self.grid.entries else self.library)

    def action_recall(self, step: int) -> None:
        queries, text = self.state.preferences.queries, self.editor.text.strip()
        index = queries.index(text) + step if text in queries else 0
        if 0 <= index < len(queries):
            self.editor.put(queries[index])

    def action_run(self) -> None:
        if not self.editor.text.strip():
            self.editor.put(EXAMPLE)
        query = (self.editor.selected_text or self.editor.text).strip()
        self.state.preferences.add_query(query)
        self.run_job(partial(self._run, query), replaces="query")

    def action_cancel(self) -> None:
        if self._running_query is not None:
            self._running_query.cancel()

    async def _run(self, query: str) -> None:
        self._started = time.monotonic()
        self.grid.border_title = "Running…"
        with Result(self.client, query, wait=False) as result:
            self._running_query = result
            self.refresh_bindings()
            try:
                answer = await in_thread(_read, result, query)
            except HookwatchError as error:
                answer, title = QueryRows(query), "Failed"
                self._placeholder = prose(str(error), BAD)
            else:
                rows = f"{'' if answer.complete else 'The first '}{count(len(answer.rows), 'row')}"
                title = f"{rows} · {milliseconds((time.monotonic() - self._started) * 1000)}"
                self._placeholder = prose("No rows.", MUTED)
        self._answer, self._running_query, self.grid.border_title = answer, None, Content(title)
        self.populate()

    def action_copy(self, form: str) -> None:
        rows = [entry.item for entry in self.grid.entries if entry.item is not None]
        text = "".join(render(form, self._answer.columns, [rows]))
        self.copy(text, f"{count(len(rows), 'row')} as {'CSV' if form == 'csv' else 'Markdown'}")

    def action_save(self) -> None:
        answer = self._answer

        async def save(name: str) -> None:
            with Result(self.client, answer.query, wait=False) as again:
                batches = [answer.rows] if answer.complete else again.batches()
                path = await in_thread(saving.save, name, tuple(answer.columns), batches)
            self.flash(f"Saved the whole result as {path}")

        def named(name: str | None) -> None:
            if name and name.strip():
                self.run_job(partial(save, name.strip()))

        about = f"The ending picks the format: {', '.join(saving.FORMATS)}."
        name = f"hookwatch-{datetime.now():%Y%m%d-%H%M%S}.csv"
        self.app.push_screen(
            TextDialog(self.state, "Save the result", about, verb="save", value=name), named
        )

    @on(RowList.Selected, "#library")
    def _describe(self) -> None:
        self.about.redraw()

    def _draw_about(self, width: int) -> list[Line]:
        snippet = self.library.item if self.focused is self.library else None
        return [*wrap(prose(one_line(snippet.about, 400), MUTED), width), []][:2] if snippet else []

    @on(RowList.Opened, "#library")
    def _use_snippet(self) -> None:
        if (snippet := self.library.item) is None:
            return
        if snippet.table:
            self.library.unfolded ^= {snippet.table}
            self.populate()
        elif snippet.column:
            self.editor.insert(snippet.column)
            self.action_edit()
        elif snippet.query:
            self.editor.put(snippet.query)
            self.run_job(partial(self._run, snippet.query), replaces="query")

    @on(RowList.Opened, "#results")
    def _open_row(self) -> None:
        if (row := self.grid.item) is not None:
            values = dict(
                zip(unique_names(self._answer.columns), self._answer.texts(row), strict=True)
            )
            page = [line for name, text in values.items() for line in field(name, text)]
            raw = orjson.loads("".join(render("jsonl", self._answer.columns, [[row]])))
            self.app.push_screen(DetailDialog(self.state, "Row", page, raw))
