"""`opmeter serve` and the files in deploy/, against the real Prometheus."""

import json
import re
import subprocess
import urllib.error
import urllib.parse

import pytest
from command import CACHE, ROOT, execute, report
from serving import AWKWARD, RUNS, fetch, free_port, until

PROGRAMS = CACHE / "prometheus" / "usr" / "bin"
DEPLOY = ROOT / "deploy"


class Prometheus:
    def __init__(self, site, target, folder):
        settings = {
            "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
            "rule_files": [str(DEPLOY / "prometheus-rules.yml")],
            "scrape_configs": [{"job_name": "opmeter", "static_configs": [{"targets": [target]}]}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(settings))
        self.address = f"127.0.0.1:{free_port()}"
        words = PROGRAMS / "prometheus", f"--web.listen-address={self.address}"
        words += "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"
        site.callback(site.enter_context(subprocess.Popen(words, cwd=folder)).kill)

    def rows(self, query):
        try:
            url = f"http://{self.address}/api/v1/query?query={urllib.parse.quote(query)}"
            with fetch(url) as answer:
                return json.load(answer)["data"]["result"]
        except urllib.error.URLError as fault:
            if getattr(fault, "code", 503) != 503:
                raise
            return []

    def values(self, query):
        return [float(row["value"][1]) for row in self.rows(query)]

    def await_runs(self, runs):
        until(lambda: self.values(f"sum({RUNS})") == [runs])


def test_it_scrapes_two_processes_through_a_kill_and_a_restart(site, model, tmp_path):
    model = model.rename(model.with_name(AWKWARD))
    server = site.serve("--operator-names", 3)
    prometheus = Prometheus(site, server.address, tmp_path)
    # With no sampling, `show` and the histogram are of the same runs.
    steady, doomed = site.app(model, budget="0%"), site.app(model, budget="0%")
    steady.run(400)
    doomed.run(300)
    prometheus.await_runs(700)
    doomed.run(100).kill()
    site.app(model, budget="0%").run(170).run(31, batch=4000)
    prometheus.await_runs(1001)
    assert prometheus.values(f"resets({RUNS}[10m])") == [0]
    assert prometheus.rows(RUNS)[0]["metric"]["model"] == AWKWARD

    histogram = "opmeter_inference_duration_seconds_bucket"
    bounds = sorted(float(row["metric"]["le"]) for row in prometheus.rows(histogram))
    latency = report("show", site.folder)["latency_ns"]
    for share, name in ((0.99, "p99"), (0.5, "median")):
        (found,) = prometheus.values(f"histogram_quantile({share}, {histogram})")
        assert sum(one < found for one in bounds) == sum(
            one <= latency[name] / 1e9 for one in bounds
        )
    assert bounds[0] < 2e-6

    site.app(model, budget="50%").run(500).fail(1)
    prometheus.await_runs(1502)
    site.app(model, budget="50%").run(500).fail(1)
    prometheus.await_runs(2003)
    assert prometheus.rows('ALERTS{alertname="OpmeterProcessDied"}') == []
    site.add_death_in_run(b"m", tmp_path)
    until(lambda: prometheus.rows('ALERTS{alertname="OpmeterProcessDied",alertstate="firing"}'))
    subprocess.run(
        [PROGRAMS / "promtool", "check", "metrics"], input=server.text().encode(), check=True
    )

    # The dashboard's queries, with Grafana's variables filled in.
    variables = {"__rate_interval": "5m", "model": "(?s).*", "instance": "(?s).*"}
    for panel in json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            query = re.sub(r"\$(\w+)", lambda found: variables[found[1]], target["expr"])
            until(lambda query=query: prometheus.rows(query))


def test_a_restart_with_files_removed_is_no_burst_of_runs(site, model, tmp_path):
    port = "--port", free_port()
    server = site.serve(*port)
    prometheus = Prometheus(site, server.address, tmp_path)
    live = site.app(model).run(1)
    prometheus.await_runs(1)
    before = set(site.folder.glob("*.opr"))
    site.app(model).run(1000).close()
    prometheus.await_runs(1001)
    ended = set(site.folder.glob("*.opr")) - before
    site.app(model).run(3000).close()
    prometheus.await_runs(4001)
    server.process.kill()
    server.process.wait()
    live.run(500)
    for file in ended:
        file.unlink()
    site.serve(*port)
    live.run(500)
    prometheus.await_runs(5001)
    assert prometheus.values(f"resets({RUNS}[10m])") == [0]
    # Prometheus stretches a rise at the window's ends, which matters less with each scrape.
    until(
        lambda: prometheus.values(f"sum(increase({RUNS}[10m]))") == [pytest.approx(5000, rel=0.05)]
    )


def test_the_rules_fire_when_they_should():
    execute(PROGRAMS / "promtool", "check", "rules", DEPLOY / "prometheus-rules.yml")
    execute(PROGRAMS / "promtool", "test", "rules", ROOT / "tests" / "e2e" / "rules_test.yml")
