import pytest

from tests.support import unknown_formats as unknown
from tests.support.recordings import timeline


@pytest.mark.real_client
def test_an_event_that_hookwatch_lacks_is_named(monkeypatch):
    monkeypatch.delitem(unknown.EVENTS, "TeammateIdle")
    assert unknown.unknown_events() == ["TeammateIdle"]


def test_new_fields_and_line_types_are_named():
    new = [
        {"kind": "hook", "payload": {"hook_event_name": "Stop", "mood": "fine"}},
        {"kind": "transcript", "line": {"type": "system", "subtype": "nap"}},
    ]
    assert unknown.unknown_formats(timeline("headless-tools") + new) == [
        "field mood of the event Stop",
        "line type system/nap",
    ]
