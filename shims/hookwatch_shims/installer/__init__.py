"""Add hookwatch to a client's settings, and remove it. Nothing here prints."""

from hookwatch_shims.installer.codex import install_for_codex
from hookwatch_shims.installer.handlers import hook_command, is_ours, shim_of
from hookwatch_shims.installer.install import Options, install
from hookwatch_shims.installer.mod import MOD_SINCE, ModState, mod_refusal, mod_state
from hookwatch_shims.installer.program import ShimState, packaged_shim, shim_state
from hookwatch_shims.installer.report import Report
from hookwatch_shims.installer.survey import Installation, installations
from hookwatch_shims.installer.uninstall import purge, uninstall

__all__ = [
    "MOD_SINCE",
    "Installation",
    "ModState",
    "Options",
    "Report",
    "ShimState",
    "hook_command",
    "install",
    "install_for_codex",
    "installations",
    "is_ours",
    "mod_refusal",
    "mod_state",
    "packaged_shim",
    "purge",
    "shim_of",
    "shim_state",
    "uninstall",
]
