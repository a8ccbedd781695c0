import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from stream_app.local.service import SAMPLE
from tests.support.commands import records

ROOT = Path(__file__).parents[2]
# Runs the unpacked wheel as if the train extra were not installed.
WITHOUT_TRAINING = """
import os, sys
sys.modules.update(dict.fromkeys("gensim onnx sklearn torch transformers".split()))
import stream_app.cli.main as cli
assert cli.__file__.startswith(os.getcwd())
for name in cli.COMMANDS:
    cli.main.get_command(None, name)
cli.main()
"""


def test_the_wheel_holds_every_file_and_judges_without_torch(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path.resolve() / "site"
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    sources = [path for path in (ROOT / "stream_app").rglob("*.*") if path.suffix != ".pyc"]
    assert [path for path in sources if not (site / path.relative_to(ROOT)).exists()] == []

    command = [sys.executable, "-c", WITHOUT_TRAINING, "moderate", SAMPLE, "--start=now"]
    env = {**os.environ, "PYTHONPATH": str(site)}
    done = subprocess.run(command, cwd=site, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert {verdict["action"] for verdict in records(done.stdout)} == {"allow", "mask", "block"}
