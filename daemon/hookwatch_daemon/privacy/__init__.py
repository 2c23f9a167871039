"""What may be recorded, and in which form."""

from hookwatch_daemon.privacy.forgotten import Forgotten, load_forgotten
from hookwatch_daemon.privacy.policy import Policy
from hookwatch_daemon.privacy.scrub import Scrub, mask
from hookwatch_daemon.privacy.transcripts import TranscriptGate

__all__ = ["Forgotten", "Policy", "Scrub", "TranscriptGate", "load_forgotten", "mask"]
