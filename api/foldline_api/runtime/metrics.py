"""Prometheus metrics. No label holds a value that a caller chose, so the number of series is bounded."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from foldline_core.runtime.job_kinds import JobKind
from foldline_core.runtime.settings import TierName
from foldline_core.store.metrics import JOB_STATES, Workload
from foldline_core.usage.savings import TierSpend

Outcome = Literal[
    "folded", "fits", "side", "database", "timeout", "unreadable", "no_room", "too_large", "conflict", "fault"
]
"""What the proxy did with a request. All but the first three are reasons for which it had to forward it unchanged."""

_PROXIED = Counter("foldline_proxy_requests", "Requests for a model's reply.", ("outcome",), registry=None)
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "DELETE"))
_REQUESTS = Histogram(
    "foldline_request_duration_seconds",
    "Time to answer a request.",
    ("method", "route", "status"),
    registry=None,
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
_series = cache(_REQUESTS.labels)
# Multiprocess mode has no `_created` series. Turn them off, so that a single process reports the same metrics.
disable_created_metrics()  # type: ignore[no-untyped-call]


def observe_request(method: str, route: str, status: int, seconds: float) -> None:
    _series(method if method in _METHODS else "other", route, status).observe(seconds)


def count_proxied(outcome: Outcome) -> None:
    _PROXIED.labels(outcome).inc()


def exposition(workload: Workload) -> bytes:
    """Return the request metrics and the workload's metrics in Prometheus's text format."""
    for outcome in get_args(Outcome):
        _PROXIED.labels(outcome)
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
        registry.register(_PROXIED)
    registry.register(_WorkloadCollector(workload))
    return generate_latest(registry)


class _WorkloadCollector(Collector):
    """Reports the figures that come from Postgres. Idle series are reported as 0, so that alerts always have data."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload

    def collect(self) -> Iterator[Metric]:
        yield from _job_metrics(self._workload)
        yield from _model_metrics(self._workload)
        # This is not a counter, because it falls when a session and its audits are deleted.
        yield GaugeMetricFamily("foldline_drift_findings", "Serious audit findings.", self._workload.serious_findings)


def _job_metrics(workload: Workload) -> Iterator[Metric]:
    jobs = GaugeMetricFamily("foldline_jobs", "Jobs that are owed.", labels=("kind", "state"))
    oldest = GaugeMetricFamily("foldline_oldest_job_age_seconds", "Age of the oldest job that is due.", labels=["kind"])
    turns = GaugeMetricFamily("foldline_backlog_turns", "Turns that due jobs have yet to reach.", labels=["kind"])
    for kind in JobKind:
        for state in JOB_STATES:
            jobs.add_metric((kind, state), workload.jobs.get((kind, state), 0))
        oldest.add_metric([kind], workload.oldest_seconds.get(kind, 0))
    for kind in (JobKind.INDEX, JobKind.SUMMARIZE):
        turns.add_metric([kind], workload.backlog_turns.get(kind, 0))
    yield from (jobs, oldest, turns)


def _model_metrics(workload: Workload) -> Iterator[Metric]:
    calls = CounterMetricFamily("foldline_model_calls", "Calls to a model.", labels=["tier"])
    failures = CounterMetricFamily(
        "foldline_model_failures", "Calls with no answer or a rejected one.", labels=["tier"]
    )
    tokens = CounterMetricFamily("foldline_model_tokens", "Tokens paid for.", labels=("tier", "direction"))
    for tier in get_args(TierName):
        spent = workload.spend.get(tier, TierSpend())
        calls.add_metric([tier], spent.calls)
        failures.add_metric([tier], spent.failures)
        tokens.add_metric((tier, "input"), spent.input_tokens)
        tokens.add_metric((tier, "output"), spent.output_tokens)
    yield from (calls, failures, tokens)
