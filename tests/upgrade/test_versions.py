"""Stored history is rebuilt only if a version is raised, so a change of output must raise it.

After raising one, pin the new output with `.venv/bin/python -m tests.upgrade.test_versions`.
Until that version is released, pinning again is enough.
"""

import hashlib
import itertools
import json
from dataclasses import asdict

import orjson
import pytest

from hookwatch_daemon.adapters import PARSER_VERSION
from hookwatch_daemon.model import MODEL_VERSION, encode_signal
from tests.support import recordings
from tests.support.stored_home import STORED

PINNED = STORED / "output_versions.json"


def parser_output(name):
    signals = recordings.recording_signals(name, kinds=("transcript", "file"))
    return [encode_signal(signal) for signal in signals]


def model_output(name):
    """Without costs, which also change with the price library."""
    # Row ids include the serial numbers of events.
    recordings._serial = itertools.count()
    rows = recordings.Tables(recordings.recording_signals(name)).rows.values()
    return sorted(orjson.dumps(asdict(row) | {"cost_usd": None}) for row in rows)


OUTPUTS = {
    "PARSER_VERSION": (PARSER_VERSION, parser_output),
    "MODEL_VERSION": (MODEL_VERSION, model_output),
}


def digests(output, names):
    return {name: hashlib.sha256(b"\n".join(output(name))).hexdigest()[:8] for name in names}


@pytest.mark.slow
@pytest.mark.parametrize("constant", OUTPUTS)
def test_the_output_is_that_of_the_pinned_version(constant):
    version, output = OUTPUTS[constant]
    pinned = json.loads(PINNED.read_bytes())[constant]
    assert version == pinned["version"], "pin the new version's output; see this file's docstring"
    assert digests(output, pinned["digests"]) == pinned["digests"], f"raise {constant}"


if __name__ == "__main__":
    pins = {
        constant: {"version": version, "digests": digests(output, recordings.RECORDINGS)}
        for constant, (version, output) in OUTPUTS.items()
    }
    PINNED.write_text(json.dumps(pins, indent=1) + "\n")
