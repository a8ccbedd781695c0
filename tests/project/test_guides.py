"""The guides, followed step by step on a real worker."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.cluster import ROOT

_BLOCK = re.compile(r"(?:`([\w.]+)`[^`]*?)?^ *```(\w+)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_PROGRAMS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("models/*.md"),
]


def assert_holds(found, shown):
    if isinstance(shown, dict):
        for name, value in shown.items():
            assert_holds(found[name], value)
    else:
        assert found == (pytest.approx(shown, abs=0.05) if type(shown) is float else shown)


@pytest.mark.parametrize("guide", sorted(ROOT.glob("docs/guides/*.md")), ids=lambda path: path.stem)
def test_a_guide_s_commands_print_what_it_says(guide, shared, broker, tmp_path):
    for folder in ("examples", "models", "stream_app"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    url, output, commands = shared.workers[0].url, "", 0
    ours = {
        "http://127.0.0.1:6066": url,
        "127.0.0.1:9092": broker.address,
        "matchwarden.chat": shared.chat,
    }
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        **{"MATCHWARDEN_URL": url, "MATCHWARDEN_BROKERS": broker.address},
        "MATCHWARDEN_PREFIX": shared.prefix,
    }
    for name, kind, block in _BLOCK.findall(guide.read_text()):
        block = textwrap.dedent(block)
        if kind in _PROGRAMS:
            for shown, real in {**ours, "curl ": "curl --silent --fail-with-body "}.items():
                block = block.replace(shown, real)
            shared.settle()
            how = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
            done = subprocess.run([*_PROGRAMS[kind], block], **how)
            assert done.returncode == 0, block + done.stdout + done.stderr
            output, commands = done.stdout, commands + 1
        elif kind in ("csv", "toml"):
            (tmp_path / name).write_text(block)
        elif kind == "json":
            assert_holds(json.loads(output), json.loads(block))
        elif kind == "text":
            for line in block.splitlines():
                assert re.search(".*".join(map(re.escape, line.split(" ... "))), output), output
    assert commands


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, path
