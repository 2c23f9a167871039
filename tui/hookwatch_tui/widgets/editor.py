"""The SQL editor, in the dashboard's own colours."""

from __future__ import annotations

from rich.style import Style
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme

from hookwatch.output.text import printable
from hookwatch_tui.theme import ACCENT, GOOD, INFO, MUTED, WARN

EXAMPLE = "select tool_name, count(*) as calls from tool_calls group by all order by calls desc"
# By the names that Textual's SQL grammar gives its tokens.
_STYLES = {
    "keyword": ACCENT,
    "keyword.operator": ACCENT,
    "conditional": ACCENT,
    "attribute": ACCENT,
    "type.builtin": ACCENT,
    "function.call": INFO,
    "string": GOOD,
    "number": WARN,
    "float": WARN,
    "boolean": WARN,
    "comment": MUTED,
}


class Editor(TextArea):
    BORDER_TITLE = "Query"

    def __init__(self) -> None:
        super().__init__(language="sql", placeholder=EXAMPLE, highlight_cursor_line=False)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self._apply_theme()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._apply_theme())

    def put(self, query: str) -> None:
        """Replace the text in a way that ctrl+z can undo."""
        self.history.checkpoint()
        self.replace(printable(query), (0, 0), self.document.end)
        self.move_cursor((0, 0))

    def _apply_theme(self) -> None:
        parsed = {name: self.app.stylesheet.parse_style(style) for name, style in _STYLES.items()}
        styles = {
            name: Style(
                color=style.foreground.rich_color if style.foreground else None, dim=style.dim
            )
            for name, style in parsed.items()
        }
        self.register_theme(TextAreaTheme(self.app.theme, syntax_styles=styles))
        self.theme = self.app.theme
