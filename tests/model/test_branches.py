from itertools import permutations

from tests.model.steps import at, line
from tests.support.recordings import Tables


def test_each_move_to_a_branch_is_a_row_in_whatever_order_the_lines_arrive():
    lines = [
        line(second, "user", cwd="/shop", gitBranch=branch, message={"content": "Go"})
        for second, branch in enumerate(("main", "main", "fix", "main"))
    ]
    for order in permutations(lines):
        rows = [(row.ts, row.branch) for row in Tables(*order).branches]
        assert rows == [(at(0), "main"), (at(2), "fix"), (at(3), "main")]
