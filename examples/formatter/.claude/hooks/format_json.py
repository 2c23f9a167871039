#!/usr/bin/env python3
"""Indent each JSON file that Claude writes, or tell Claude that the file is invalid."""

import json
import sys
from pathlib import Path

path = Path(json.load(sys.stdin)["tool_input"]["file_path"])
if path.suffix == ".json":
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        # On PostToolUse, Claude gets stderr only if the hook exits 2.
        print(f"{path.name} is not valid JSON: {error}", file=sys.stderr)
        sys.exit(2)
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
