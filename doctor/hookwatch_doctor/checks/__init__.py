"""The rules of `hookwatch doctor`, a module for each way in which a hook does nothing."""
