"""Say in plain words why a settings file is not JSON."""

from __future__ import annotations

from json import JSONDecodeError


def syntax_fault(error: JSONDecodeError) -> tuple[str, int]:
    """The cause and its line."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return "a comment, which JSON does not allow", error.lineno
    # Python points at the comma from 3.13 on, and at the bracket after it before.
    if "trailing comma" in error.msg:
        return "a trailing comma", error.lineno
    if before.endswith(",") and rest.startswith(("}", "]")):
        return "a trailing comma", before.count("\n") + 1
    if not rest.strip():
        return "the file is cut short, and ends before its JSON does", error.lineno
    return f"{error.msg.removesuffix(' at')} at column {error.colno}", error.lineno
