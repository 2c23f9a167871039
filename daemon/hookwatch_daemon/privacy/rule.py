"""What a masking rule is, and the quick look that spares most text from all of them.

Rules read a shadow of the text: ASCII bytes with "?" for any other character, so that offsets
carry over. They must take linear time: a pattern starts with a literal, and either consumes what
it scans or stops at a character of that literal.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


class Span(NamedTuple):
    start: int
    end: int
    kind: str


# Takes the shadow and the shadow in lower case. Yields spans in order.
Finder: TypeAlias = Callable[[bytes, bytes], Iterator[Span]]


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    # Lower-case literals. Text that holds none of them is never shown to `find`.
    clues: tuple[str, ...]
    find: Finder
    # Text that the rule must mask, once the "|" that keep scanners off it are taken out.
    example: str


# `re` skips to one literal character many times faster than to one of a set. So clues that share
# one of these characters, which are rare in code and prose, are looked for in a single pass.
_ANCHORS = "kzxgpy"


class Sieve:
    def __init__(self, rules: Iterable[Rule]) -> None:
        by_clue: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            for clue in rule.clues:
                by_clue[clue].append(rule)

        def implied(clue: str) -> list[Rule]:
            return [rule for inner, its in by_clue.items() if inner in clue for rule in its]

        by_anchor: dict[str, list[str]] = defaultdict(list)
        # Only one branch can match at a place, so a clue stands for those inside it as well.
        for clue in sorted(by_clue, key=len, reverse=True):
            by_anchor[next((char for char in _ANCHORS if char in clue), clue)].append(clue)
        self._passes = [
            (_either(anchor, clues), [implied(clue) for clue in clues])
            for anchor, clues in by_anchor.items()
        ]

    def rules_for(self, folded: bytes) -> set[Rule]:
        found: set[Rule] = set()
        for pattern, rules in self._passes:
            if first := pattern.search(folded):
                for match in pattern.finditer(folded, first.start()):
                    found.update(rules[(match.lastindex or 1) - 1])
        return found


def _either(anchor: str, clues: list[str]) -> re.Pattern[bytes]:
    """The empty group that ends each branch says which clue matched."""
    branches = []
    for clue in clues:
        # A branch that starts with a literal is passed over fastest.
        before, _, after = clue.partition(anchor)
        seen, rest = re.escape(before + anchor + after[:1]), re.escape(after[1:])
        branches.append(f"{re.escape(after[:1])}(?<={seen})(?={rest})()")
    return re.compile(f"{re.escape(anchor)}(?:{'|'.join(branches)})".encode())


_PLACEHOLDER = re.compile(
    rb"""\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|\d|)$ | \$\{ | .*?(?:\$\(|\$\{\w|\{\{|\#\{)
    | \{[\w.\[\]'"()]*\}?$ | <[^>]*>$ | %(?:\(\w+\))?[sv]$ | %\w+%$ | \[redacted: | \[[A-Z_]+\]$
    | [*.xX_:-]+$ | %s\W | \?$ | .*\.\.\.$ | (?i:your[-_ ][a-z_ -]+$)
    | [A-Z_]*(?:TOKEN|KEY|SECRET|PASSWORD)(?:_HERE)?$""",
    re.VERBOSE,
)


def is_placeholder(value: bytes) -> bool:
    """A variable, a template's slot or a manual's stand-in, where a secret would go."""
    return _PLACEHOLDER.match(value) is not None
