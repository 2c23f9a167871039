#!/bin/sh
# Keep Claude working while the tests fail. Set TEST_COMMAND to your project's command.

# Claude was already sent back once in this turn. Let it stop, or it could loop for ever.
if grep -Eq '"stop_hook_active": ?true'; then
    exit 0
fi
if ! output=$(sh -c "${TEST_COMMAND:-make test}" 2>&1); then
    echo "The tests fail. Fix them before you finish." >&2
    printf '%s\n' "$output" | tail -n 20 >&2
    exit 2
fi
