"""Every setting with its value and its source, without credentials, for `hookwatch config`."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import NamedTuple

from hookwatch.home.config import SECTIONS, Config, Privacy
from hookwatch.home.paths import Home, claude_folder
from hookwatch_daemon.privacy.scrub import mask


class Setting(NamedTuple):
    name: str
    value: object
    source: str


def effective_settings(home: Home, config: Config) -> list[Setting]:
    return [*_paths(home), *_from_file(_without_credentials(config))]


def missing_folders(privacy: Privacy) -> Iterator[tuple[str, str]]:
    """Privacy entries that match no folder, with their key: a typo, or a folder not made yet."""
    for key, entries in (("exclude", privacy.exclude), ("metadata_only", privacy.metadata_only)):
        for entry in () if isinstance(entries, bool) else entries:
            path = os.path.expanduser(entry)
            searchable = path.startswith("/") and "**" not in path
            if searchable and not (os.path.exists(path) or glob.glob(path, include_hidden=True)):
                yield f"privacy.{key}", entry


def _paths(home: Home) -> Iterator[Setting]:
    if os.environ.get("HOOKWATCH_HOME"):
        origin = "HOOKWATCH_HOME"
    else:
        origin = "XDG_DATA_HOME" if os.path.isabs(os.getenv("XDG_DATA_HOME", "")) else "default"
    yield Setting("home", str(home.root), origin)
    exists = home.config.exists()
    yield Setting("config_file", str(home.config), "home" if exists else "home; no such file yet")
    yield Setting("database", str(home.database), "home")
    yield Setting("socket", str(home.socket), "home")
    origin = "CLAUDE_CONFIG_DIR" if os.environ.get("CLAUDE_CONFIG_DIR") else "default"
    yield Setting("client_folder", str(claude_folder()), origin)
    control = home.control_switch.exists()
    yield Setting("control", control, "hookwatch install --control" if control else "default")


def _from_file(config: Config) -> Iterator[Setting]:
    for section in SECTIONS:
        for key, value in asdict(getattr(config, section)).items():
            given = (section, key) in config.given
            yield Setting(f"{section}.{key}", value, "config.toml" if given else "default")
    for model, price in config.prices.items():
        for key, value in asdict(price).items():
            source = "config.toml" if ("prices", model, key) in config.given else "the input price"
            yield Setting(f'prices."{model}".{key}', value, source)


def _without_credentials(config: Config) -> Config:
    """Keep only an apprise URL's scheme, since even its host part can be a token."""
    alerts = config.alerts
    urls = tuple(f"{url.partition('://')[0]}://[redacted]" for url in alerts.urls)
    command = alerts.command and mask(alerts.command)
    return replace(config, alerts=replace(alerts, urls=urls, command=command))
