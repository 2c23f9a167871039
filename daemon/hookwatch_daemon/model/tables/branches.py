"""The `branches` table: when a session moved to each git branch."""

from __future__ import annotations

from datetime import datetime

from hookwatch.rows import Branch
from hookwatch_daemon.model.rowset import RowSet
from hookwatch_daemon.model.signals import SessionDetails
from hookwatch_daemon.model.timeline import Timeline


class Branches:
    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._reports: Timeline[Branch] = Timeline()
        self._seen: set[tuple[datetime, str]] = set()

    def add(self, details: SessionDetails) -> None:
        if not details.branch or (details.ts, details.branch) in self._seen:
            return
        self._seen.add((details.ts, details.branch))
        row = Branch(session_id=details.session_id, ts=details.ts, branch=details.branch)
        index = self._reports.add(row.ts, row.branch, row)
        # Only a report that differs from the one before it is a row. So a late report can also
        # add or remove the row of the next one.
        reports = self._reports.items
        for position, report in enumerate(reports[index : index + 2], index):
            key = f"{report.ts} {report.branch}"
            if position and reports[position - 1].branch == report.branch:
                self._rows.drop(Branch, key)
            else:
                self._rows.put(key, report)
