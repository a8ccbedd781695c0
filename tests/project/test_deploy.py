"""The Helm chart, the alerts and the dashboard, with the programs that they are for."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from contextlib import suppress
from urllib.parse import urlencode

import pytest
import yaml

from stream_app.cli.commands.worker import command
from stream_app.local.child import Child, free_port
from stream_app.web.routes import ROUTES
from tests.support.cluster import ROOT, THREATS, event, eventually

DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm/matchwarden"
TOOLS = ROOT / ".venv/tools"
NEEDED = ["--set=image=mine:1", "--set=brokers=kafka:9092"]


def program(name):
    folders = [TOOLS / "helm/bin", TOOLS / "prometheus/usr/bin", os.environ["PATH"]]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return found or pytest.skip(f"{name} is not installed. .ci/run fetches it.")


def output_of(name, *arguments):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "secrets",
    [
        ["--set=secrets.MODERATE_TOKEN=0123456789abcdef"],
        ["--set=existingSecret=mine,filesSecret=tls"],
    ],
)
def test_the_chart_renders_both_roles_with_settings_that_a_worker_knows(secrets):
    output_of("helm", "lint", "--strict", CHART, *NEEDED, *secrets)
    rendered = output_of("helm", "template", "chat", CHART, *NEEDED, *secrets)
    objects = {
        (each["kind"], each["metadata"]["name"]): each
        for each in yaml.safe_load_all(rendered)
        if each
    }

    variables = {"POD", *(option.envvar for option in command.params)}
    assert variables >= objects.get(("Secret", "chat"), {}).get("stringData", {}).keys()
    for role in ("judging", "ledger"):
        workers = objects["StatefulSet", f"chat-{role}"]["spec"]
        labels, (container,) = (
            workers["template"]["metadata"]["labels"],
            workers["template"]["spec"]["containers"],
        )
        assert container["args"] == ["worker", "--role", role]
        assert variables >= {each["name"] for each in container["env"]}
        probes = {value["httpGet"]["path"] for name, value in container.items() if "Probe" in name}
        assert probes <= {route.path for route in ROUTES if route.scope is None}
        assert (
            objects["PodDisruptionBudget", f"chat-{role}"]["spec"]["selector"]["matchLabels"]
            == labels
        )
        assert (
            objects["Service", workers["serviceName"]]["spec"]["selector"].items() <= labels.items()
        )


def test_the_chart_refuses_to_go_without_tokens():
    with pytest.raises(AssertionError, match="Workers need tokens"):
        output_of("helm", "template", CHART, *NEEDED)


def test_each_alert_fires_when_it_should():
    output_of("promtool", "test", "rules", DEPLOY / "prometheus/rules.test.yml")


def test_every_query_finds_its_series_in_a_prometheus_that_scrapes_a_worker(deployment, tmp_path):
    prometheus, port, rules = program("prometheus"), free_port(), DEPLOY / "prometheus/rules.yml"
    worker = deployment.start_worker()
    scraping = {
        "job_name": "matchwarden",
        "static_configs": [{"targets": [f"127.0.0.1:{worker.port}"]}],
    }
    often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = {"global": often, "rule_files": [str(rules)], "scrape_configs": [scraping]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    options = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    server = Child([prometheus, *options], tmp_path / "log", cwd=tmp_path)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, **query):
        with opener.open(f"http://127.0.0.1:{port}/api/v1/{path}?{urlencode(query)}") as response:
            return json.load(response)["data"]

    def is_scraping():
        with suppress(OSError):
            return ask("query", query="matchwarden_ready")["result"]

    try:
        eventually(is_scraping, "a scrape")
        deployment.publish([b"no event", *(event(n, text) for n, text in enumerate(THREATS))])
        panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
        queries = [
            target["expr"].replace("$__rate_interval", "1m")
            for panel in panels
            for target in panel["targets"]
        ]
        for query in queries + re.findall(r"\w+{[^}]*}", rules.read_text()):
            eventually(lambda query=query: ask("query", query=query)["result"], query)
        firing = 'ALERTS{alertname="MatchwardenDeadLetters", alertstate="firing"}'
        eventually(lambda: ask("query", query=firing)["result"], "the alert")
        assert {rule["health"] for rule in ask("rules")["groups"][0]["rules"]} == {"ok"}
    finally:
        server.kill()
