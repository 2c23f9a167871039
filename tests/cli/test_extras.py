import sys

import pytest

from hookwatch.extras import install_hint

UV_VENV = "home = /usr/bin\nuv = 0.9.0\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "`'/my env/python' -m pip install apprise`"),
        ({"pyvenv.cfg": "home = /usr/bin\n"}, "-m pip install apprise`"),
        ({"pyvenv.cfg": UV_VENV}, "`uv pip install --python '/my env/python' apprise`"),
        ({"pyvenv.cfg": UV_VENV, "uv-receipt.toml": ""}, "install` command with `--with apprise`"),
        ({"pyvenv.cfg": UV_VENV, "pipx_metadata.json": ""}, "`pipx inject hookwatch apprise`"),
    ],
)
def test_the_hint_fits_the_installer(tmp_path, monkeypatch, files, expected):
    environment = tmp_path / "hookwatch"
    environment.mkdir()
    for name, text in files.items():
        (environment / name).write_text(text)
    monkeypatch.setattr(sys, "prefix", str(environment))
    monkeypatch.setattr(sys, "executable", "/my env/python")
    assert install_hint("apprise").endswith(expected)
