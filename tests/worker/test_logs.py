import subprocess
import sys

FAILING = """
from stream_app.kafka.faust.fatal import die
from stream_app.worker.logs import start_logging
start_logging()
try:
    int("marma" + "lade")
except ValueError as error:
    die(error)
"""


def test_a_fatal_error_is_logged_without_the_text_that_it_quotes():
    log = subprocess.run([sys.executable, "-c", FAILING], capture_output=True, text=True).stderr
    assert "ValueError" in log and "marmalade" not in log
