#!/bin/sh
# Start each session with the open items in TODO.md. On SessionStart, Claude gets stdout.

if [ -f TODO.md ] && items=$(grep '^- \[ \]' TODO.md); then
    echo "Open items in TODO.md:"
    printf '%s\n' "$items" | head -n 20
fi
