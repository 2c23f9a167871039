"""`rules.py` lists exactly the rules that the checks report."""

import ast
from pathlib import Path

import hookwatch_doctor
from hookwatch_doctor.rules import RULES

PACKAGE = Path(hookwatch_doctor.__file__).parent
CHECKS = [PACKAGE / "diagnose.py", PACKAGE / "silencing.py", *PACKAGE.glob("checks/*.py")]
NODES = [node for path in CHECKS for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def strings(node):
    if isinstance(node, ast.IfExp):
        return strings(node.body) | strings(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) and isinstance(node.value, str) else set()


def rules_named_in(node):
    """A rule is the second argument of a function that makes a finding, or is called `rule`."""
    match node:
        case ast.Call(function, [_, rule, *_]) if ast.unparse(function).endswith(
            ("finding", "_Mismatch")
        ):
            return strings(rule)
        case ast.keyword("rule", rule) | ast.Assign([ast.Name("rule")], rule):
            return strings(rule)
    return set()


def test_every_reported_rule_is_listed():
    reported = {rule for node in NODES for rule in rules_named_in(node)}
    assert len(reported) > 60
    assert reported - RULES.keys() == set()


def test_every_listed_rule_is_reported_somewhere():
    assert RULES.keys() - {text for node in NODES for text in strings(node)} == set()
