import os
import signal
import subprocess
import sys
from contextlib import closing, nullcontext

import pytest

from stream_app.chatlogs.fork import Fork

ORPHANING = """
import contextlib, os, signal
from stream_app.chatlogs.fork import Fork
for _ in range(2):
    Fork(lambda: contextlib.nullcontext(abs))(-1)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_an_error_reaches_the_caller_and_the_fork_goes_on():
    with closing(Fork(lambda: nullcontext(divmod))) as fork:
        with pytest.raises(ZeroDivisionError):
            fork(1, 0)
        assert fork(7, 2) == (3, 1)


def test_a_signal_to_the_whole_group_leaves_the_fork_running():
    with closing(Fork(lambda: nullcontext(os.getpid))) as fork:
        pid = fork()
        os.kill(pid, signal.SIGTERM)
        assert fork() == pid != os.getpid()


def test_forks_end_with_a_killed_parent():
    # The output ends only once every process that holds it has ended.
    ended = subprocess.run([sys.executable, "-c", ORPHANING], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (-signal.SIGKILL, b"")
