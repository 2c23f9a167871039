"""The command palette: every key that works now, by name, and every live session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.actions import parse as parse_action
from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from hookwatch.output.text import one_line, spelt_out
from hookwatch_tui.draw.sessions import project_name
from hookwatch_tui.theme import KEY

if TYPE_CHECKING:
    from hookwatch_tui.app import Dashboard

# The palette covers the prompt, so nothing in it may settle one. It opens the prompt instead.
LEFT_OUT = {"allow", "always", "dismiss_call", "command_palette", "filter", "back", "leave_editor"}
KEY_WIDTH = 5


def _labelled(name: str, key: str) -> Content:
    return Content.assemble((key.ljust(KEY_WIDTH), KEY), spelt_out(name))


class Commands(Provider):
    async def discover(self) -> Hits:
        for name, key, run in self._commands():
            yield DiscoveryHit(_labelled(name, key), run, name)

    async def search(self, query: str) -> Hits:
        # Not `Matcher.highlight`, which reads its candidate as markup.
        matcher = self.matcher(query)
        for name, key, run in self._commands():
            if score := matcher.match(name):
                yield Hit(score, _labelled(name, key), run, name)

    def _commands(self) -> Iterator[tuple[str, str, Callable[[], object]]]:
        app = cast("Dashboard", self.app)
        view = app.view
        for node in (view, app):
            for binding in node.BINDINGS:
                if isinstance(binding, tuple) or binding.action in LEFT_OUT:
                    continue
                words = binding.tooltip or binding.description
                _, action, parameters = parse_action(binding.action)
                if words and node.check_action(action, parameters):
                    name = words[0].upper() + words[1:]
                    key = app.get_key_display(next(iter(Binding.make_bindings([binding]))))
                    yield name, key, partial(app.run_action, binding.action, node)
        if not app.no_color:
            yield "Choose a theme", "", app.search_themes
        for session in app.present.sessions.values():
            name = f"Session: {project_name(session)} · {one_line(session.title, 80)}"
            yield name.removesuffix(" · "), "", partial(app.open_session, session.session_id)
