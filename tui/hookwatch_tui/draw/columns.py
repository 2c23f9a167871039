"""The columns that several tables share, so that their rows line up."""

from __future__ import annotations

from hookwatch_tui.draw.lines import Column

# From this width on, a state has room for its age.
ROOMY = 90

STATE = Column("state", lambda table: 13 if table >= ROOMY else 9)
PROJECT = Column("project", lambda table: max(11, min(table // 8, 24)))
TITLE = Column("title", lambda table: table // 6, needs=100)
COST = Column("cost", 7, right=True)
