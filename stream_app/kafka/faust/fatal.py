"""Ending the process when it cannot go on.

Fault: Faust restarts an agent that raised and commits onward, past the events that it lost.
"""

import logging
import os
from typing import NoReturn

from stream_app.contract.errors import UserError

log = logging.getLogger(__name__)


def die(cause: BaseException) -> NoReturn:
    """Exit at once. Nothing unfinished is committed, so the next owner does it again."""
    if isinstance(cause, UserError):
        log.critical("The worker cannot go on: %s", cause)
    else:
        log.critical("The worker cannot go on: %r", cause, exc_info=cause)
    os._exit(1)
