"""Make the manual's pictures from the demo.

python scripts/screenshots.py                 # docs/images
python scripts/screenshots.py --all FOLDER    # every screen, in four sizes and both themes
"""

from __future__ import annotations

import argparse
import asyncio
import os
import re
import socket
import time
from collections.abc import Callable
from pathlib import Path

from textual.pilot import Pilot

from hookwatch.client import Client
from hookwatch.rows import Permission, Session
from hookwatch_cli.demo import running_demo
from hookwatch_tui.app import Dashboard
from hookwatch_tui.state.hook_profile import RankedHook
from hookwatch_tui.state.preferences import Preferences
from hookwatch_tui.state.timeline import TimelineStep
from hookwatch_tui.widgets.row_list import RowList

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
PUBLISHED = ("overview", "session", "hooks", "history")
PUBLISHED_SIZE = (140, 42)
SETTLE_S = 1.5


def is_edit(item: object) -> bool:
    return isinstance(item, Permission) and item.tool_name == "Edit"


def is_question(item: object) -> bool:
    return isinstance(item, Permission) and item.kind == "question"


def is_audit(item: object) -> bool:
    return isinstance(item, Session) and item.title == "Release audit"


def is_edit_step(item: object) -> bool:
    return isinstance(item, TimelineStep) and getattr(item.row, "tool_name", None) == "Edit"


def is_typecheck(item: object) -> bool:
    return isinstance(item, RankedHook) and "typecheck" in (item.command or "")


Move = str | Callable[[object], bool]
# From the Overview: keys to press, and rows to select.
SCENES: dict[str, list[Move]] = {
    "overview": [is_edit],
    "review": [is_edit, "enter"],
    "always": [is_edit, "enter", "G", "A"],
    "deny": [is_edit, "d"],
    "question": [is_question, "a"],
    "session": [is_edit, "s", is_edit_step],
    "changes": [is_edit, "v"],
    "subagents": [is_audit, "enter"],
    "step": [is_audit, "enter", "G", "enter"],
    "events": ["3"],
    "event": ["3", "enter"],
    "hooks": ["4", is_typecheck],
    "hook-runs": ["4", is_typecheck, "enter"],
    "history": ["5"],
    "search": ["5", "/", *"test", "enter"],
    "sql": ["6", "escape", "j", "enter"],
    "help": ["?"],
    "palette": [":"],
}


async def play(pilot: Pilot[None], moves: list[Move]) -> None:
    for move in moves:
        if isinstance(move, str):
            await pilot.press(move)
        else:
            rows = pilot.app.screen.query_one(RowList)
            while not any(move(entry.item) for entry in rows.entries):
                await pilot.pause(0.1)
            rows.select([entry.key for entry in rows.entries if move(entry.item)][-1])
        await pilot.pause(0.6)


async def picture(client: Client, scene: str, size: tuple[int, int], theme: str) -> str:
    assert client.home is not None
    preferences = Preferences(client.home.root / f"{scene}-{size[0]}x{size[1]}-{theme}.json")
    app = Dashboard(client, preferences, theme=f"hookwatch-{theme}", demo=True)
    app.title = "hookwatch"
    async with app.run_test(size=size) as pilot:
        while app.state.live.today is None:
            await pilot.pause(0.1)
        await play(pilot, SCENES[scene])
        await pilot.pause(SETTLE_S)
        return app.export_screenshot(simplify=True)


def publishable(svg: str) -> str:
    for private in (os.environ["HOME"], socket.gethostname()):
        if re.search(rf"(?<![\w/-]){re.escape(private)}\b", re.sub("<[^>]*>", " ", svg)):
            raise SystemExit(f"a picture shows {private}, which belongs to this machine")
    # Rich's fonts come from the web, where an image in a README may not reach.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    # Only pictures inside one page need a prefix of their own, and it is long.
    svg = re.sub(r"terminal-\d+-", "t-", svg)
    return svg.replace("Fira Code,", "Menlo, 'DejaVu Sans Mono', Consolas,")


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the manual's pictures from the demo.")
    parser.add_argument("--all", type=Path, metavar="FOLDER", help="draw every screen, to look at")
    parser.add_argument("--scene", action="append", choices=SCENES, help="only this scene")
    parser.add_argument("--play", type=float, default=10, help="seconds that the demo plays first")
    options = parser.parse_args()
    folder = (options.all or IMAGES).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with running_demo() as client:
        time.sleep(options.play)
        for scene in options.scene or (SCENES if options.all else PUBLISHED):
            if not options.all:
                svg = asyncio.run(picture(client, scene, PUBLISHED_SIZE, "dark"))
                (folder / f"{scene}.svg").write_text(publishable(svg), encoding="utf-8")
                continue
            for size in ((40, 40), (80, 24), (160, 15), (160, 48)):
                for theme in ("dark", "light"):
                    svg = asyncio.run(picture(client, scene, size, theme))
                    (folder / f"{scene}-{size[0]}x{size[1]}-{theme}.svg").write_text(
                        svg, encoding="utf-8"
                    )


if __name__ == "__main__":
    main()
