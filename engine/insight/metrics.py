"""What Prometheus scrapes. `wakeful_node_*` and `process_*` are of this node, and the rest of the whole."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from wakeful.engine.insight.builtin_topics import BUILT_IN
from wakeful.engine.insight.system import SystemView
from wakeful.engine.insight.tally import Tally
from wakeful.store.tasks import UNFINISHED

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_PROCESS = ProcessCollector(registry=None)
_OF_WORK = ("task.", "run.", "step.", "effect.", "signoff.")


class Scrape:
    def __init__(self, engine: "Engine", whole: SystemView | None) -> None:
        """With no store to ask, the figures of the whole are left out: zero would be a guess."""
        self._engine, self._whole = engine, whole

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from _PROCESS.collect()
        yield from _of_the_node(self._engine, can_read=self._whole is not None)
        if self._whole:
            yield from _of_the_whole(self._whole)


def _of_the_node(engine: "Engine", *, can_read: bool) -> Iterator[Metric]:
    report, tally = engine.peers.report(), engine.service(Tally)
    yield _gauges("node_info", "Its release.", "version", {engine.node.version: 1})
    yield _gauge("node_up", "1 while its engine, clock and store work.", can_read and not report["problem"])
    yield _gauge("node_runs", "Runs under way.", report["runs"])
    yield _gauge("node_max_runs", "Its --max-runs.", report["max_runs"])
    if "free_bytes" in report:
        yield _gauge("node_disk_free_bytes", "Free space on the disk of its home.", report["free_bytes"])
        yield _gauge("node_disk_bytes", "The size of that disk.", report["disk_bytes"])
    yield _counters("node_events", "Events accepted, by their topic's first token.", "kind", dict(tally.arrivals))
    # From zero, or the first failure would be no increase.
    lifecycle = {each.topic: 0 for each in BUILT_IN if each.topic.startswith(_OF_WORK)} | dict(tally.lifecycle)
    yield _counters("node_lifecycle_events", "What tasks, runs, steps and effects have done.", "topic", lifecycle)


def _of_the_whole(whole: SystemView) -> Iterator[Metric]:
    backlog = whole.backlog
    yield _gauge("nodes", "Live nodes.", whole.nodes)
    yield _gauges("tasks", "Unfinished tasks.", "status", {each: getattr(backlog, each) for each in UNFINISHED})
    yield _gauge("held_tasks", "Ready tasks that a pause holds.", backlog.held)
    yield _gauge("delay_seconds", "The age of the oldest task that waits to start.", backlog.delay_seconds)
    yield _gauge("clock_delay_seconds", "How late the clock is.", whole.clock_delay_seconds)
    yield _gauges("agents", "Agents, by their health.", "health", {str(word): n for word, n in whole.health.items()})
    yield _gauge("unheld_roles", "Roles that are needed, and that no live node holds.", len(whole.unheld_roles))
    yield _gauge("store_bytes", "The size of the store.", whole.store_bytes)
    ready = {each.agent: each.ready for each in whole.worst}
    yield _gauges("agent_ready_tasks", "Ready tasks of the agents that are furthest behind.", "agent", ready)
    delays = {each.agent: each.delay_seconds for each in whole.worst}
    yield _gauges("agent_delay_seconds", "The delay of those agents.", "agent", delays)


def _gauge(name: str, about: str, value: float) -> Metric:
    return GaugeMetricFamily(f"wakeful_{name}", about, value)


def _gauges(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"wakeful_{name}", about, labels=[label]), values)


def _counters(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(CounterMetricFamily(f"wakeful_{name}", about, labels=[label]), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
