"""The columns that several tables share, so that their rows line up."""

from __future__ import annotations

from hookwatch_tui.draw.lines import TableColumn

# In a table at least this wide, the state column also shows how long the state has lasted.
ROOMY = 90

STATE = TableColumn("state", lambda table: 13 if table >= ROOMY else 9)
PROJECT = TableColumn("project", lambda table: max(11, min(table // 8, 24)))
TITLE = TableColumn("title", lambda table: table // 6, min_table_width=100)
COST = TableColumn("cost", 7, right=True)
