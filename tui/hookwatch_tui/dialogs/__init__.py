"""Dialogs, which open on top of a screen."""
