"""Running `matchwarden` as a user would, and seeing what it leaves running."""

import json
import subprocess
import sys
from contextlib import contextmanager

import psutil

from tests.support.cluster import eventually, has_ended

MATCHWARDEN = [sys.executable, "-m", "stream_app"]


def run(*arguments, **how):
    command = [*MATCHWARDEN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, **how)


def records(output):
    return [json.loads(line) for line in output.split("\n") if line]


@contextmanager
def started(*arguments, **how):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*MATCHWARDEN, *map(str, arguments)]
    with subprocess.Popen(command, encoding="utf-8", **pipes, **how) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, words):
    """The output up to the line that holds `words`."""
    output = ""
    for line in process.stdout:
        output += line
        if words in line:
            return output
    raise AssertionError(output + process.stderr.read())


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def assert_ended(processes):
    assert processes
    eventually(lambda: all(map(has_ended, processes)), "the children to end", 20)
