"""What a container's surroundings set for us."""

import click
import pytest
from click.testing import CliRunner

from stream_app import cores
from stream_app.cli.options.web import web_options


@pytest.mark.parametrize(("value", "port"), [("tcp://10.0.0.1:80", "6066"), ("7000", "7000")])
def test_a_kubernetes_service_of_our_name_sets_no_port(value, port):
    command = click.command()(web_options(lambda web: click.echo(web.port)))
    assert CliRunner().invoke(command, env={"MATCHWARDEN_PORT": value}).output.strip() == port


@pytest.mark.parametrize(("quota", "count"), [("150000 100000", 2), ("max 100000", 3)])
def test_a_cpu_quota_bounds_the_cores(tmp_path, monkeypatch, quota, count):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(cores, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda process: range(3))
    assert cores.cores() == count
