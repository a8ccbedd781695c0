"""Fuzzing a real worker's routes from their OpenAPI document, with schemathesis.

pip install schemathesis
python -m tests.support.fuzz_routes SECONDS
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import monotonic

from stream_app.local.broker import Broker
from tests.support.cluster import ROOT, Deployment, conversation

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder, "broker")) as broker,
        Deployment(broker.address, Path(folder)) as deployment,
    ):
        worker, end, failed = deployment.start_worker(), monotonic() + float(sys.argv[1]), 0
        deployment.publish(conversation(300))
        program = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            ROOT / "schemas/openapi.json",
        ]
        while not failed and monotonic() < end:
            options = ["--url", worker.url, "--checks", CHECKS, "--max-redirects", "0"]
            failed = subprocess.run([*program, *options], cwd=folder).returncode
        print(*(line for line in worker.child.output().splitlines() if '"info"' not in line))
        sys.exit(failed or not worker.child.running)
