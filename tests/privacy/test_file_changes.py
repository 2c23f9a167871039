"""Patches hold source code, so every privacy rule covers them."""

import pytest

from tests.support.sandbox import wait_for
from tests.support.scripted import ScriptedSession, install

pytestmark = pytest.mark.slow
TOKEN = "ghp_" + "aB3" * 12


def test_a_large_patch_is_masked_kept_whole_and_forgotten(sandbox):
    sandbox.write_config('[privacy]\nmetadata_only = ["/quiet"]\nexclude = ["/hidden"]')
    client = install(sandbox)
    content = f"key = '{TOKEN}'\n" + "a line of code\n" * 5000
    response = {"type": "create", "filePath": "a.py", "content": content, "structuredPatch": []}
    result = {"content": [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]}
    sessions = {folder: ScriptedSession(sandbox) for folder in ("/hidden", "/quiet", "/shop")}
    for folder, session in sessions.items():
        session.write(type="user", cwd=folder, message=result, toolUseResult=response)
    sandbox.run("import")

    def rows():
        return client.sql("select path, added, patch from file_changes order by path").fetchall()

    shop, quiet = wait_for(rows)
    assert (shop.path, shop.added, shop.patch.count("+a line of code")) == (
        "/shop/a.py",
        5001,
        5000,
    )
    assert TOKEN not in shop.patch
    assert (quiet.path, quiet.added, quiet.patch) == (None, 5001, None)
    sandbox.run("forget", "--yes", "--session", sessions["/shop"].id)
    assert [row.path for row in rows()] == [None]
