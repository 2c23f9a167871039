"""Send one notification. A program of its own: apprise is large, and a hung send can be killed.

The URL comes on stdin, since it holds a secret and other users can read arguments.
"""

import json
import logging
import sys

from hookwatch.extras import install_hint


def main() -> str | None:
    try:
        import apprise
    except ImportError:
        return f"apprise is not installed: {install_hint('apprise')}"
    # Its log lines can quote the URL.
    logging.disable()
    job = json.load(sys.stdin.buffer)
    sender = apprise.Apprise()
    if not sender.add(job["url"]):
        return "apprise doesn't accept this URL"
    # Declared as text, so that apprise escapes it for services that take HTML or Markdown.
    sent = sender.notify(job["message"], job["title"], body_format=apprise.NotifyFormat.TEXT)
    return None if sent else "the service refused it, or can't be reached"


if __name__ == "__main__":
    sys.exit(main())
