import subprocess
import sys

from tests.support.cluster import ROOT
from tests.support.made_up_chat import write_corpora

WITHOUT_KAFKA = """
import runpy, sys
sys.modules.update(dict.fromkeys("aiokafka confluent_kafka faust".split()))
runpy.run_module("benchmarks.scorer", run_name="__main__")
"""


def test_the_scorers_benchmark_runs_on_a_machine_without_kafka(tmp_path):
    options = ["--data", write_corpora(tmp_path), "--backend", "torch", "--lines=4", "--runs=1"]
    command = [sys.executable, "-c", WITHOUT_KAFKA, *options]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "| Dota 2: other verdicts in 1,000 | 0.00 |" in result.stdout
