"""What may be recorded, and in which form."""

from hookwatch_daemon.privacy.forgotten import Forgotten, load_forgotten
from hookwatch_daemon.privacy.policy import Policy
from hookwatch_daemon.privacy.scrub import SecretScrub, mask

__all__ = ["Forgotten", "Policy", "SecretScrub", "load_forgotten", "mask"]
