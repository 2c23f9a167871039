"""The command palette: every key that works now, by name, and every live session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from textual.actions import parse as parse_action
from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from hookwatch.labels import place_name
from hookwatch.output.text import one_line
from hookwatch_tui.theme import KEY
from hookwatch_tui.widgets.base_screen import BaseScreen

# The palette hides the prompt, so it must not offer to approve one. It offers to open it instead.
LEFT_OUT = {"allow", "always", "dismiss_call", "command_palette", "filter", "back", "leave_editor"}
KEY_WIDTH = 5


def _labelled(name: str, key: str) -> Content:
    return Content.assemble((key.ljust(KEY_WIDTH), KEY), name)


class PaletteCommands(Provider):
    async def discover(self) -> Hits:
        for name, key, run in self._commands():
            yield DiscoveryHit(_labelled(name, key), run, name)

    async def search(self, query: str) -> Hits:
        # `Matcher.highlight` would parse recorded text as markup, so matches are not highlighted.
        matcher = self.matcher(query)
        for name, key, run in self._commands():
            if score := matcher.match(name):
                yield Hit(score, _labelled(name, key), run, name)

    def _commands(self) -> Iterator[tuple[str, str, Callable[[], object]]]:
        app, screen = self.app, cast(BaseScreen[None], self.screen)
        for node in (screen, app):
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
        for session in screen.live.sessions.values():
            name = f"Session: {place_name(session)} · {one_line(session.title, 80)}"
            yield name.removesuffix(" · "), "", partial(screen.open_session, session.session_id)
