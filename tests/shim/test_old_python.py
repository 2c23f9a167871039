"""The Python shim may be run by the system's Python, which can be as old as 3.8."""

import ast

from hookwatch_shims.installer.program import python_shim


def test_the_python_shim_has_no_syntax_or_annotation_that_python_3_8_rejects():
    tree = ast.parse(python_shim(), feature_version=(3, 8))
    annotations = [
        getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns")
    ]
    # `tuple[str, int]` and `str | None` raise a TypeError there, unless they are quoted.
    unquoted = [
        ast.unparse(one) for one in annotations if isinstance(one, ast.Subscript | ast.BinOp)
    ]
    assert unquoted == []
