"""Have a line judged before it is delivered, within a time budget.

python examples/before_delivery.py http://127.0.0.1:6066 MATCH PLAYER "good luck all"
"""

import json
import os
import sys
import time
import uuid
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

BUDGET_S = 2.5


def judge(url: str, event: dict[str, Any]) -> Any:
    """The verdict, or None if none came in time."""
    headers = {"Content-Type": "application/json"}
    if token := os.environ.get("MATCHWARDEN_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    # Every attempt sends the same ids, so the line counts once.
    request = Request(f"{url}/v1/moderate", json.dumps(event).encode(), headers)
    deadline = time.monotonic() + BUDGET_S
    while (left := deadline - time.monotonic()) > 0:
        pause = 0.2
        try:
            with urlopen(request, timeout=left) as response:
                return json.load(response)
        except HTTPError as error:
            if error.code < 500:
                raise  # The request is at fault, and would fail again.
            if error.code == 500:
                return None
            pause = float(error.headers.get("Retry-After", pause))
        except (OSError, HTTPException):
            pass
        if time.monotonic() + pause >= deadline:
            break
        time.sleep(pause)
    return None


def main(url: str, match_id: str, player_id: str, text: str) -> None:
    ids = {"message_id": str(uuid.uuid4()), "match_id": match_id, "player_id": player_id}
    verdict = judge(url, {**ids, "text": text, "sent_at": time.time_ns() // 1_000_000})
    if verdict is None:
        sys.exit("no verdict: hold the line, and publish the same event to the chat topic")
    print("withhold" if verdict["action"] == "block" else f"deliver {verdict['masked_text']!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
