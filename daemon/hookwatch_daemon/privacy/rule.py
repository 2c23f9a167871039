"""The type of a masking rule, and a prefilter that picks the rules worth running on a text.

Rules scan an ASCII copy of the text, with "?" for any other character, so that a byte offset in
the copy is a character offset in the text. They must take linear time: a pattern starts with a
literal, and either consumes what it scans or stops at a character of that literal.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


class Candidate(NamedTuple):
    start: int
    end: int
    # None if it is no secret. It is still yielded, so that it counts towards the limit on work.
    kind: str | None


# Takes the ASCII copy of the text, as it is and in lower case. Yields candidates in order.
Finder: TypeAlias = Callable[[bytes, bytes], Iterator[Candidate]]


@dataclass(frozen=True, slots=True, eq=False)
class MaskRule:
    # Lower-case literals. `find` runs only on text that contains one of them.
    clues: tuple[str, ...]
    find: Finder
    # Text that the rule must mask. Tests remove each "|", which hides it from secret scanners.
    example: str


# `re` skips to one literal character many times faster than to one of a set. So clues that share
# one of these characters are looked for in a single pass. The order was found by measurement.
_ANCHORS = "kxgay"
# If a text has more clues than this, running every rule is faster than listing the clues.
_MAX_CLUES = 2000


class Prefilter:
    def __init__(self, rules: Sequence[MaskRule]) -> None:
        self._rules = rules
        by_anchor: dict[str, list[str]] = defaultdict(list)
        for clue in sorted({clue for rule in rules for clue in rule.clues}, key=_longest_first):
            by_anchor[next((char for char in _ANCHORS if char in clue[:-1]), clue)].append(clue)
        self._passes = [self._pass(anchor, clues) for anchor, clues in by_anchor.items()]

    def rules_for(self, lowered: bytes) -> Sequence[MaskRule]:
        """The rules that have a clue in the text, in their original order."""
        found: set[MaskRule] = set()
        for pattern, implied in self._passes:
            if first := pattern.search(lowered):
                for number, match in enumerate(pattern.finditer(lowered, first.start())):
                    if number == _MAX_CLUES:
                        return self._rules
                    found.update(implied[match.lastindex or 0])
        return [rule for rule in self._rules if rule in found] if found else ()

    def _pass(
        self, anchor: str, clues: list[str]
    ) -> tuple[re.Pattern[bytes], list[list[MaskRule]]]:
        """One regex for all the clues, and the rules that each of its groups selects."""
        by_next: dict[str, list[str]] = defaultdict(list)
        for clue in clues:
            by_next[clue.partition(anchor)[2][:1]].append(clue)
        branches, implied = [], [list[MaskRule]()]
        for following, group in by_next.items():
            ends = []
            for number, clue in enumerate(group):
                before, _, after = clue.partition(anchor + following)
                ends.append(
                    f"(?={re.escape(after)})(?<={re.escape(before + anchor + following)})()"
                )
                # Where two clues overlap only the first can match, so it selects the rules of both.
                hidden = {later for later in group[number:] if _may_overlap(clue, later, anchor)}
                implied.append([rule for rule in self._rules if hidden.intersection(rule.clues)])
            branches.append(f"{re.escape(following)}(?:{'|'.join(ends)})")
        return re.compile(f"{re.escape(anchor)}(?:{'|'.join(branches)})".encode()), implied


def _may_overlap(one: str, other: str, anchor: str) -> bool:
    (before, _, after), (its_before, _, its_after) = one.partition(anchor), other.partition(anchor)
    backwards = zip(before[::-1], its_before[::-1], strict=False)
    return all(a == b for a, b in (*backwards, *zip(after, its_after, strict=False)))


def _longest_first(clue: str) -> tuple[int, str]:
    return -len(clue), clue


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
