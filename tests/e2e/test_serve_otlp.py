"""What `opmeter serve` sends, as OpenTelemetry's own classes read it."""

import email.utils
import gzip
import shutil
import ssl
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from command import FIXTURES, call, error, execute
from in_app import api, check, options_for, recorded_in, result_of
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from serving import AWKWARD, RUNS, free_port, until, without_otel

DURATION = "opmeter.inference.duration"
QUICK = {"OTEL_METRIC_EXPORT_INTERVAL": "100", "OTEL_BLRP_SCHEDULE_DELAY": "50"}


class Request(NamedTuple):
    path: str
    headers: object
    message: object
    status: int
    moment: float


class Collector(ThreadingHTTPServer):
    """It gives the answers that are lined up for a signal, and then takes everything."""

    def __init__(self, site, port=0, tls=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.requests, self.answers = [], {"metrics": [], "logs": []}
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        site.callback(self.server_close)
        site.callback(self.shutdown)

    def got(self, signal, status=None):
        rows = [one for one in self.requests if signal in one.path]
        return [one for one in rows if status in (None, one.status)]

    def points(self, name):
        """Those of each request."""
        return [
            [
                point
                for metric in one.message.resource_metrics[0].scope_metrics[0].metrics
                for point in getattr(metric, metric.WhichOneof("data")).data_points
                if metric.name == name
            ]
            for one in self.got("metrics", 200)
        ]

    def records(self):
        scopes = (one.message.resource_logs[0].scope_logs[0] for one in self.got("logs", 200))
        return [record for scope in scopes for record in scope.log_records]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        signal = "logs" if "logs" in self.path else "metrics"
        kind = {"logs": logs.ExportLogsServiceRequest}.get(signal)
        message = (kind or metrics.ExportMetricsServiceRequest).FromString(body)
        size = message.ByteSize()
        message.DiscardUnknownFields()
        assert (message.ByteSize(), self.headers["Content-Type"]) == (
            size,
            "application/x-protobuf",
        )
        status, headers, answer = (self.server.answers[signal] or [(200, {}, b"")]).pop(0)
        self.server.requests.append(Request(self.path, self.headers, message, status, time.time()))
        self.close_connection = status == 0
        if status != 0:
            self.send_response(status)
            for key, value in (headers | {"Content-Length": len(answer)}).items():
                self.send_header(key, value)
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


def attributes(holder):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in holder.attributes}


def add_sessions(site, count):
    """Each makes two log records."""
    with recorded_in(site.folder.parent) as recording:
        for _ in range(count):
            session = result_of(check, "session_open", b"own", options_for(b"m"))
            api("session_created", session, None)
            api("session_close", session)
    recording.file.rename(site.folder / f"{time.monotonic_ns()}.opr")


def lost(server, signal):
    return server.total("opmeter_export_losses_total", signal=signal)


def test_metrics_and_logs_arrive_with_the_settings(site, model):
    collector = Collector(site)
    server = site.serve(
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url + "/base/",
        OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=collector.url + "/own/logs?key=secret",
        OTEL_EXPORTER_OTLP_HEADERS="Authorization=Basic%20a+b==, x-team = ml",
        OTEL_EXPORTER_OTLP_METRICS_COMPRESSION="gzip",
        OTEL_RESOURCE_ATTRIBUTES="service.name=loses,region=eu%2C1",
        OTEL_SERVICE_NAME="wins",
        OTEL_BLRP_MAX_QUEUE_SIZE="many",
    )
    model = model.rename(model.with_name(AWKWARD))
    site.app(model).run(20).fail(2).close()
    site.app(model).run(5).kill()
    server.stop()

    assert {one.path for one in collector.requests} == {"/base/v1/metrics", "/own/logs?key=secret"}
    last = collector.got("metrics")[-1]
    headers = [last.headers[key] for key in ("Authorization", "x-team", "Content-Encoding")]
    assert headers == ["Basic a+b==", "ml", "gzip"]
    resource = attributes(last.message.resource_metrics[0].resource)
    assert (resource["service.name"], resource["region"]) == ("wins", "eu,1")
    assert "secret" not in server.said()
    assert "OTEL_BLRP_MAX_QUEUE_SIZE is not a whole number" in server.said()

    duration = last.message.resource_metrics[0].scope_metrics[0].metrics[0]
    assert (duration.name, duration.unit) == (DURATION, "s")
    assert duration.histogram.aggregation_temporality == 2
    points = duration.histogram.data_points
    assert {(attributes(one).get("error.type"), one.count) for one in points} == {
        (None, 25),
        ("INVALID_ARGUMENT", 2),
    }
    for point in points:
        assert attributes(point)["model"] == AWKWARD
        assert len(point.bucket_counts) == len(point.explicit_bounds) + 1
        assert 0 < point.start_time_unix_nano <= point.time_unix_nano

    records = collector.records()
    assert Counter(one.event_name.removeprefix("opmeter.") for one in records) == {
        "session.created": 2,
        "session.closed": 1,
        "error": 2,
        "process.unclosed": 1,
    }
    assert len({attributes(one)["log.record.uid"] for one in records}) == len(records)
    fault = next(one for one in records if one.event_name == "opmeter.error")
    assert (fault.severity_number, attributes(fault)["model"]) == (17, AWKWARD)
    assert "invalid dimensions" in fault.body.string_value


def test_an_unclosed_exit_says_what_was_running(site, tmp_path):
    site.add_death_in_run(b"big", tmp_path)
    collector = Collector(site)
    site.serve(OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=collector.url + "/logs").stop()
    assert collector.records()[-1].body.string_value.endswith("during a run of big")
    assert collector.got("metrics") == []


def test_a_load_that_failed_is_only_an_error(site):
    program = "import onnxruntime; onnxruntime.InferenceSession('absent.onnx')"
    call("record", "-o", site.folder, "--", sys.executable, "-c", program)
    collector = Collector(site)
    server = site.serve(OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=collector.url + "/logs")
    of_model = [(one.name, one.value) for one in server.samples() if "model" in one.labels]
    server.stop()
    assert of_model == [("opmeter_errors_total", 1)]
    assert [one.event_name for one in collector.records()] == ["opmeter.error"]


@pytest.mark.sanitized
def test_a_backlog_longer_than_the_queue_reaches_a_sound_collector(site):
    for _ in range(3):
        add_sessions(site, 100)
    collector = Collector(site)
    site.serve(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_BLRP_MAX_QUEUE_SIZE="100").stop()
    assert len(collector.records()) == 600


def test_deltas_add_up(site, model):
    collector = Collector(site)
    server = site.serve(
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url,
        OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE="Delta",
        OTEL_LOGS_EXPORTER="none",
        **QUICK,
    )
    app = site.app(model)
    for runs in (10, 20):
        app.run(10)
        until(
            lambda n=runs: sum(one.count for row in collector.points(DURATION) for one in row) == n
        )
    server.stop()
    points = [one for row in collector.points(DURATION) for one in row]
    assert sum(sum(one.bucket_counts) for one in points) == 20
    assert [one.start_time_unix_nano for one in points[1:]] == [
        one.time_unix_nano for one in points[:-1]
    ]
    assert collector.got("logs") == []


def test_a_restart_sends_nothing_twice(site, model):
    collector = Collector(site)
    settings = QUICK | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "delta",
    }
    app = site.app(model)
    for _ in range(3):
        app.run(10).fail(1)
        site.serve(**settings).stop()
    assert sum(one.count for row in collector.points(DURATION) for one in row) == 33
    assert Counter(one.event_name for one in collector.records()) == {
        "opmeter.session.created": 1,
        "opmeter.error": 3,
    }


@pytest.mark.sanitized
def test_refusals_are_counted_and_not_sent_again(site):
    collector, partial = Collector(site), logs.ExportLogsServiceResponse()
    partial.partial_success.rejected_log_records = 1
    partial.partial_success.error_message = "too old\x1b"
    answers = [(400, {}, b"\x12\x03bad"), (500, {}, b"<html>"), (503, {}, bytes(5 << 20))]
    collector.answers["logs"] = [*answers, (200, {}, partial.SerializeToString())]
    collector.answers["metrics"] = [(401, {}, b"")]
    add_sessions(site, 5)
    server = site.serve(
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_BLRP_MAX_EXPORT_BATCH_SIZE="2", **QUICK
    )
    until(lambda: len(collector.records()) == 4 and collector.got("metrics", 200))
    assert (lost(server, "logs"), lost(server, "metrics") > 0) == (7, True)
    server.stop()
    assert len({one.message.SerializeToString() for one in collector.got("logs")}) == 5
    assert len(collector.got("logs")) == 5
    for words in (
        "answered 400: bad",
        "larger than 4 MiB",
        "rejected part of the data: too old\\x1b",
    ):
        assert words in server.said()


def test_throttling_is_obeyed(site):
    collector, later = Collector(site), int(time.time()) + 4
    date = email.utils.formatdate(later, usegmt=True)
    collector.answers["logs"] = [
        (429, {"Retry-After": "2"}, b""),
        (503, {"Retry-After": date}, b""),
    ]
    collector.answers["metrics"] = [(502, {}, b""), (0, {}, b""), (504, {}, b"")]
    add_sessions(site, 1)
    server = site.serve(
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_BLRP_MAX_EXPORT_BATCH_SIZE="2"
    )
    until(lambda: collector.got("logs", 200) and collector.got("metrics", 200))
    first, second, third = collector.got("logs")
    assert first.message == second.message == third.message
    assert (second.moment - first.moment >= 2, third.moment >= later) == (True, True)
    moments = [one.moment for one in collector.got("metrics")]
    assert all(moments[i + 1] - moments[i] >= 0.5 * 2**i for i in range(3))
    assert (lost(server, "logs"), lost(server, "metrics")) == (0, 0)


def test_an_outage_costs_a_bounded_queue_and_no_run(site, model):
    port = free_port()
    server = site.serve(
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{port}",
        OTEL_BLRP_MAX_QUEUE_SIZE="20",
        OTEL_BLRP_MAX_EXPORT_BATCH_SIZE="2",
        **QUICK,
    )
    add_sessions(site, 1)
    until(lambda: "/v1/logs: cannot connect" in server.said())
    add_sessions(site, 100)
    assert lost(server, "logs") == 180
    site.app(model).run(50)
    assert server.total(RUNS) == 50
    collector = Collector(site, port)
    until(lambda: len(collector.records()) == 22)
    until(lambda: any(one.count == 50 for row in collector.points(DURATION) for one in row))
    assert server.said().count("cannot connect") == 2


def test_a_stop_does_not_wait_for_a_collector_that_is_down(site):
    collector = Collector(site)
    collector.answers["metrics"] = [(429, {"Retry-After": "3000"}, b"")]
    server = site.serve(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
    until(lambda: collector.requests)
    server.stop()
    assert len(collector.requests) == 1
    assert "without delivering" in server.said()


def test_what_a_stop_could_not_deliver_is_sent_after_the_restart(site, model):
    port = free_port()
    settings = QUICK | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "delta",
    }
    site.app(model).run(10).fail(1)
    site.serve(**settings).stop()
    collector = Collector(site, port)
    for _ in range(2):
        site.serve(**settings).stop()
    assert sum(one.count for row in collector.points(DURATION) for one in row) == 11
    assert [one.event_name for one in collector.records()] == [
        "opmeter.session.created",
        "opmeter.error",
    ]


def test_a_stop_between_two_tries_makes_one_more(site):
    collector = Collector(site)
    collector.answers["metrics"] = [(503, {}, b"")]
    server = site.serve(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
    until(lambda: "trying again" in server.said())
    server.stop()
    assert collector.got("metrics", 200)


def test_tls_is_verified(site, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    execute(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", key, "-out", certificate),
    )
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    collector = Collector(site, tls=tls)
    settings = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": str(certificate),
        "OTEL_EXPORTER_OTLP_CLIENT_KEY": str(key),
    }
    doubting = site.serve(**settings)
    until(lambda: "not trusted" in doubting.said())
    assert collector.requests == []
    site.serve(OTEL_EXPORTER_OTLP_CERTIFICATE=str(certificate), **settings).stop()
    assert collector.got("metrics", 200)


def test_it_can_be_switched_off(site):
    collector = Collector(site)
    shutil.copy(FIXTURES / "opr" / "v1.opr.gz", site.folder)
    server = site.serve(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_SDK_DISABLED="TRUE")
    assert server.total(RUNS) > 0
    server.stop()
    assert collector.requests == []


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("PROTOCOL", "grpc", "only http/protobuf"),
        ("ENDPOINT", "127.0.0.1:4318", "not a URL"),
        ("ENDPOINT", "http://me:secret@127.0.0.1", "not a URL"),
        ("HEADERS", "secret", "KEY=VALUE"),
        ("HEADERS", "a=secret%0D%0Ab: c", "not allowed in an HTTP header"),
        ("CERTIFICATE", "absent.pem", "No such file"),
    ],
)
def test_settings_that_cannot_work_are_refused(name, value, cause, site):
    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": Collector(site).url}
    settings[f"OTEL_EXPORTER_OTLP_{name}"] = value
    line = error("serve", site.folder, "--port", 0, env=without_otel() | settings)
    assert (cause in line, name in line, "secret" in line) == (True, True, False)
