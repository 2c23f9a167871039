"""The command palette: every key that works now, by name, and every live session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from hookwatch.text import one_line
from hookwatch_tui.draw.sessions import project_name

if TYPE_CHECKING:
    from hookwatch_tui.app import Dashboard


class Commands(Provider):
    async def discover(self) -> Hits:
        for name, run in self._commands():
            yield DiscoveryHit(Content(name), run, name)

    async def search(self, query: str) -> Hits:
        # Not `Matcher.highlight`, which reads its candidate as markup.
        matcher = self.matcher(query)
        for name, run in self._commands():
            if score := matcher.match(name):
                yield Hit(score, Content(name), run, name)

    def _commands(self) -> Iterator[tuple[str, Callable[[], object]]]:
        app = cast("Dashboard", self.app)
        view = app.view
        left_out = {"command_palette", "filter", "back", "leave_editor"}
        for node in (view, app):
            for binding in node.BINDINGS:
                if isinstance(binding, tuple) or binding.action in left_out:
                    continue
                words = binding.tooltip or binding.description
                if words and node.check_action(binding.action.partition("(")[0], ()):
                    name = words[0].upper() + words[1:]
                    yield name, partial(app.run_action, binding.action, node)
        yield "Choose a theme", app.search_themes
        for session in app.present.sessions.values():
            name = f"Session: {project_name(session)} · {one_line(session.title, 80)}"
            yield name.removesuffix(" · "), partial(app.open_session, session.session_id)
