"""Receive what `hookwatch send` sends to a scripted session, by polling as the mod does."""

from __future__ import annotations

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from hookwatch.client import Client
from hookwatch.errors import HookwatchError


class _Claimed(NamedTuple):
    id: str
    text: str


class Inbox:
    def __init__(self, client: Client, session_id: str) -> None:
        self._client = client
        self._claimed: SimpleQueue[_Claimed] = SimpleQueue()
        threading.Thread(target=self._poll, args=(session_id,), daemon=True).start()

    def take(self) -> str | None:
        """The next prompt, if there is one. Its sender is told that it was delivered."""
        with suppress(Empty, HookwatchError):
            message = self._claimed.get_nowait()
            self._client.request("POST", f"/v1/mod/messages/{message.id}/result", {}).json()
            return message.text
        return None

    def _poll(self, session_id: str) -> None:
        request, long_poll = self._client.request, {"session_id": session_id, "long": True}
        # An error means that the daemon has stopped, and the demo with it.
        with suppress(HookwatchError):
            while True:
                if id := request("POST", "/v1/mod/poll", long_poll).json()["id"]:
                    text = request("POST", f"/v1/mod/messages/{id}/claim", {}).json()["text"]
                    self._claimed.put(_Claimed(id, text))
