"""Decide whether an event or a transcript line is recorded, and how it is masked."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from functools import lru_cache

from hookwatch.home.config import Privacy
from hookwatch_daemon.privacy.folders import FolderSet, enclosing
from hookwatch_daemon.privacy.forgotten import Forgotten, digest
from hookwatch_daemon.privacy.metadata import MetadataScrub
from hookwatch_daemon.privacy.scrub import SecretScrub

REMEMBERED_SESSIONS = 20_000


class _Withheld(IntEnum):
    SECRETS = 0
    CONTENT = 1
    EVERYTHING = 2


@dataclass(frozen=True, slots=True)
class _FolderRules:
    withheld: _Withheld
    forgotten_until: float | None


@dataclass(slots=True)
class _SessionFolders:
    """The rules of a session's first folder, which always apply, and of its latest folders."""

    began: _FolderRules
    last: list[_FolderRules]


class Policy:
    def __init__(self, privacy: Privacy, forgotten: Forgotten | None = None) -> None:
        self._forgotten = forgotten or Forgotten()
        by_folder = () if isinstance(privacy.metadata_only, bool) else privacy.metadata_only
        self._excluded = FolderSet(privacy.exclude)
        self._metadata_only = FolderSet(by_folder)
        self._least = _Withheld.CONTENT if privacy.metadata_only is True else _Withheld.SECRETS
        self._scrubs = (SecretScrub(privacy.patterns), MetadataScrub(privacy.patterns), None)
        self._folder_rules = lru_cache(maxsize=4096)(self._look_up)
        self._sessions: dict[str, _SessionFolders] = {}
        self.depends_on_folder = bool(privacy.exclude or by_folder or self._forgotten.projects)
        self.is_selective = self.depends_on_folder or bool(self._forgotten.sessions)

    def scrub_for(
        self, session_id: str | None, ts: datetime | None, *folders: str | None
    ) -> SecretScrub | None:
        """None means that nothing may be recorded. The strictest of the folders decides."""
        sessions = self._forgotten.sessions
        if session_id and sessions and _not_after(ts, sessions.get(digest(session_id))):
            return None
        withheld = self._least
        if self.depends_on_folder:
            for place in self._rules_of(session_id, folders):
                if _not_after(ts, place.forgotten_until):
                    return None
                withheld = max(withheld, place.withheld)
        return self._scrubs[withheld]

    def _rules_of(
        self, session_id: str | None, folders: tuple[str | None, ...]
    ) -> list[_FolderRules]:
        places = [
            self._folder_rules(folder) for folder in folders if folder and isinstance(folder, str)
        ]
        if not session_id:
            return places
        if known := self._sessions.get(session_id):
            known.last = places or known.last
            return [known.began, *known.last]
        if places:
            if len(self._sessions) >= REMEMBERED_SESSIONS:
                del self._sessions[next(iter(self._sessions))]
            # Keep the laxer rules: a session in ~/app that looks into ~/secret may come back.
            self._sessions[session_id] = _SessionFolders(
                min(places, key=lambda p: p.withheld), places
            )
        return places

    def _look_up(self, folder: str) -> _FolderRules:
        if self._excluded.holds(folder):
            withheld = _Withheld.EVERYTHING
        elif self._metadata_only.holds(folder):
            withheld = _Withheld.CONTENT
        else:
            withheld = _Withheld.SECRETS
        projects = self._forgotten.projects
        digests = map(digest, enclosing(folder) if projects else ())
        times = [projects[name] for name in digests if name in projects]
        return _FolderRules(withheld, max(times, default=None))


def _not_after(ts: datetime | None, until: float | None) -> bool:
    return until is not None and (ts is None or ts.timestamp() <= until)
