"""Guess what a script means to do from the English text that it prints."""

from __future__ import annotations

import re

from hookwatch.output.text import one_line
from hookwatch_doctor.scripts.facts import Facts, ScriptStep
from hookwatch_doctor.shell_parser import COMPUTED

# Ends a word, so that "blocked" doesn't match the file name blocked.txt.
_WORD_END = r"\b(?![-./]\w)"
ANNOUNCES_BLOCK = re.compile(rf"\W*(error\W+)?(blocked|denied|refused|rejected){_WORD_END}", re.I)
_REFUSAL = re.compile(
    r"((?<!non-)(?<!not )\b(block(ed|ing)|forbidden|refusing|prohibited|not (allowed|permitted)"
    rf"|disallowed|can ?not (edit|write to|commit|push|modify))|^\W*(block|deny)){_WORD_END}",
    re.IGNORECASE,
)
# These words can also report a failure, as in "the server refused the connection".
_AMBIGUOUS_REFUSAL = re.compile(rf"\b(denied|refused|rejected){_WORD_END}", re.IGNORECASE)
_FAILED_CHECK = r"(tests?|lint\w*|type.?check\w*|build|checks?) (failed|fail\b|errors)"
DEMAND = re.compile(
    r"\b(must(?! be)|do not|don't|never|instead|before (you )?(stop|finish|commit)|fix\b"
    r"|(syntax|type) errors?|too (long|large|big)|uncommitted|not valid|violat"
    rf"|{_FAILED_CHECK})",
    re.IGNORECASE,
)
HINT = re.compile(r"\b(warn|tip\b|hint|note\b|notice|fyi|remind|consider|no[nt].block)", re.I)
# The hook itself is broken, or lacks something that it needs.
HOOK_FAILURE = re.compile(
    r"missing|not found|install|(can ?not|can't|could ?not|couldn't|unable to|failed to)"
    r" (read|load|open|parse|find|check|connect|reach|write|save|log|run|format|send|creat|updat)"
    r"|(connection|permission|promise) \w+ed|invalid (json|input)|no input|usage:|(not|n't) exist"
    r"|unreadable|not (set|available)|crash|skipping|\b(set|export) \$?(?-i:[A-Z_]{3})",
    re.IGNORECASE,
)
# An instruction or a warning, unlike a progress line such as "Running the tests".
_REQUEST = re.compile(
    r"\b(please|remember|reminder|you (must|should|need)|should be|make sure|don't forget|consider"
    r"|before (you|committing|finishing|stopping)|instead of|did you)\b"
    rf"|\b(warnings?|important|claude|blocked) ?[:=]|[⚠🚨]|\b{_FAILED_CHECK}"
    r"|(^\W*|[.!:;,\]] )(now |then )?"
    r"(run|read|use|update|ask|tell|add|remove|fix|review|ensure|verify|consult|follow|avoid"
    r"|prefer|keep|commit|write|always|never|do not|don't|check (?=that|if|whether)\w+)"
    r" (?!complete|finished|failed|done)[\w/`'\"]",
    re.IGNORECASE | re.MULTILINE,
)
# Five words in a row are a message, unless they only say what the hook is doing or has done,
# or are a log line that starts with its name, such as `edit-log: …`.
_SENTENCE = re.compile(r"(?:\b[^\W\d][\w']*[,;:.?]? (?:\d+ )?){4}[^\W\d]")
_PROGRESS = re.compile(
    r"^[\W\d]*(\[.*?\]\W*)?(\w+(ing|ed)|no|nothing|all)\b|: all\b|[✓✅]|^\w+(-\w+)+:"
    r"|\b(skip\w*|done|finished|completed|passed|success\w*|saved|logged|hook|started|ended)\b",
    re.IGNORECASE,
)


def branch_text(facts: Facts, step: ScriptStep) -> str:
    """The text that the script prints in this step's branch, before the step."""
    return "\n".join(s.text for s in facts.before(step) if s.text and s.block == step.block)


def refuses(facts: Facts, step: ScriptStep) -> bool:
    """Whether the script says that it blocks something, before this exit."""
    text = branch_text(facts, step)
    has_word = _REFUSAL.search(text) or (step.on_input and _AMBIGUOUS_REFUSAL.search(text))
    return bool(ANNOUNCES_BLOCK.match(text) or (has_word and not HOOK_FAILURE.search(text)))


def asks_for_action(text: str) -> bool:
    return bool(_REQUEST.search(text)) and not HOOK_FAILURE.search(text)


def is_message(text: str) -> bool:
    """Whether it matters if nobody reads the text, unlike for a progress line."""
    is_sentence = _SENTENCE.search(text) and not (
        _PROGRESS.search(text) or HOOK_FAILURE.search(text)
    )
    return bool(is_sentence) or asks_for_action(text)


def quoted(text: str) -> str:
    """The start of a script's text, for a finding."""
    return f"`{one_line(text.replace(COMPUTED, '…'), 50)}`"
