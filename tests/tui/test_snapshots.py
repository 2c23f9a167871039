"""After a change that is meant, `python -m tests.tui.snapshots` updates the expected screens."""

import re
from contextlib import suppress

import pytest

from tests.tui import snapshots

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("size", snapshots.SIZES, ids=str)
async def test_every_screen_looks_as_it_did(sandbox, size):
    _, *parts = re.split(r"(?m)^=== (.*)\n", snapshots.snapshot_file(size).read_text())
    expected = dict(zip(parts[::2], parts[1::2], strict=True))
    snapshots.record_day(sandbox)
    async with snapshots.fixed_dashboard(sandbox, size) as user:
        for scene in snapshots.SCENES:
            await snapshots.play(user, scene)
            with suppress(AssertionError):
                await user.until(lambda s=scene: snapshots.screen_text(user) == expected[s])
            assert snapshots.screen_text(user) == expected[scene], scene
