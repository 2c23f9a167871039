"""The type of a masking rule, and a prefilter that picks the rules worth running on a text.

Rules scan an ASCII copy of the text, with "?" for any other character, so that a byte offset in
the copy is a character offset in the text. They must take linear time: a pattern starts with a
literal, and either consumes what it scans or stops at a character of that literal.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from daachorse import DoubleArrayAhoCorasick


class SecretSpan(NamedTuple):
    start: int
    end: int
    # None if it is no secret. It is still yielded, so that it counts towards the limit on work.
    kind: str | None


# Takes the ASCII copy of the text, as it is and in lower case. Yields candidates in order.
Finder: TypeAlias = Callable[[bytes, bytes], Iterator[SecretSpan]]


@dataclass(frozen=True, slots=True, eq=False)
class MaskRule:
    # Lower-case literals. `find` runs only on text that contains one of them.
    clues: tuple[str, ...]
    find: Finder
    # Text that the rule must mask. A "|", which tests remove, hides it from secret scanners.
    # "||" stands for a real one.
    example: str


# Text is searched in pieces of this size, so that the list of matches stays small.
_PIECE_BYTES = 1 << 16


class Prefilter:
    """Looks for the clues of all the rules in one pass."""

    def __init__(self, rules: Sequence[MaskRule]) -> None:
        self._rules = rules
        clues = sorted({clue for rule in rules for clue in rule.clues})
        self._rules_of_clue = [
            [index for index, rule in enumerate(rules) if clue in rule.clues] for clue in clues
        ]
        self._overlap = max(map(len, clues))
        self._searcher = DoubleArrayAhoCorasick([clue.encode() for clue in clues])

    def rules_for(self, lowered: bytes) -> Sequence[MaskRule]:
        """The rules that have a clue in the text, in their original order."""
        found = set[int]()
        for start in range(0, len(lowered), _PIECE_BYTES):
            piece = lowered[start : start + _PIECE_BYTES + self._overlap]
            for _, _, clue in self._searcher.find_overlapping(piece):
                found.update(self._rules_of_clue[clue])
        return [self._rules[index] for index in sorted(found)] if found else ()


_PLACEHOLDER = re.compile(
    rb"""\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|\d|)$ | \$\{ | .*?(?:\$\(|\$\{\w|\{\{|\#\{)
    | \{[\w.\[\]'"()]*\}?$ | <[^>]*>$ | %(?:\(\w+\))?[sv]$ | %\w+%$ | \[redacted: | \[[A-Z_]+\]$
    | [*.xX_:-]+$ | %s\W | \?$ | .*\.\.\.$ | (?i:your[-_ ][a-z_ -]+$)
    | [A-Z_]*(?:TOKEN|KEY|SECRET|PASSWORD)(?:_HERE)?$""",
    re.VERBOSE,
)


def is_placeholder(value: bytes) -> bool:
    """Whether the value only stands for a secret, like `$TOKEN`, `{{ key }}` or `<your-key>`."""
    return _PLACEHOLDER.match(value) is not None
