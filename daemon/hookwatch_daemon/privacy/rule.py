"""What a masking rule is, and the quick look that spares most text from all of them.

Rules read a shadow of the text: ASCII bytes with "?" for any other character, so that offsets
carry over. They must take linear time: a pattern starts with a literal, and either consumes what
it scans or stops at a character of that literal.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


class Span(NamedTuple):
    start: int
    end: int
    # None for a candidate that proved harmless. It is yielded because looking at it took time.
    kind: str | None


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
# one of these characters are looked for in a single pass. The order was found by measurement.
_ANCHORS = "kxgay"
# With more clues than this in a text, trying every rule is cheaper than going through them.
_CROWDED = 2000


class Sieve:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        by_anchor: dict[str, list[str]] = defaultdict(list)
        for clue in sorted({clue for rule in rules for clue in rule.clues}, key=_longest_first):
            by_anchor[next((char for char in _ANCHORS if char in clue[:-1]), clue)].append(clue)
        self._passes = [self._pass(anchor, clues) for anchor, clues in by_anchor.items()]

    def rules_for(self, folded: bytes) -> Sequence[Rule]:
        """Those that have a clue in the text, in their order."""
        found: set[Rule] = set()
        for pattern, implied in self._passes:
            if first := pattern.search(folded):
                for number, match in enumerate(pattern.finditer(folded, first.start())):
                    if number == _CROWDED:
                        return self._rules
                    found.update(implied[match.lastindex or 0])
        return [rule for rule in self._rules if rule in found] if found else ()

    def _pass(self, anchor: str, clues: list[str]) -> tuple[re.Pattern[bytes], list[list[Rule]]]:
        """A pattern, and the rules to try by the number of the empty group that ends its match."""
        by_next: dict[str, list[str]] = defaultdict(list)
        for clue in clues:
            by_next[clue.partition(anchor)[2][:1]].append(clue)
        branches, implied = [], [list[Rule]()]
        for following, group in by_next.items():
            ends = []
            for number, clue in enumerate(group):
                before, _, after = clue.partition(anchor + following)
                ends.append(
                    f"(?={re.escape(after)})(?<={re.escape(before + anchor + following)})()"
                )
                # Only one branch can match at a place, so it stands for those that it may hide.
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
    """A variable, a template's slot or a manual's stand-in, where a secret would go."""
    return _PLACEHOLDER.match(value) is not None
