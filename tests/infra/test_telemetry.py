"""Metrics and traces."""

import re
import urllib.request
from collections import defaultdict

import grpc
import psutil
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from fanfold import Client
from fanfold.v1 import feed_pb2
from fanfold_loadtest.fleet.ports import reserve_addresses
from fanfold_server.infra.telemetry import metrics
from tests.support.processes import ROOT, serving
from tests.support.site import code_of
from tests.support.waiting import eventually, until


def families(listen):
    with urllib.request.urlopen(f"http://{listen}/metrics", timeout=30) as page:
        return list(text_string_to_metric_families(page.read().decode()))


def scrape(listen):
    """Values by name and then label values, in the order of the labels' names."""
    found = defaultdict(float)
    for sample in (sample for family in families(listen) for sample in family.samples):
        labels = (value for _, value in sorted(sample.labels.items()))
        found[sample.name.removeprefix("fanfold_"), *labels] = sample.value
    return found


@pytest.fixture
def listen():
    return reserve_addresses(1)[0]


async def test_the_metrics_tell_what_happened(site, listen):
    # Earlier tests in this process have counted too.
    api = await site.start(
        metrics_listen=listen, run_workers=False, post_lru_seconds=0, rebuild_wait_seconds=0.2
    )
    await api.follow("reader", "author", "former")
    await site.run_jobs(api)
    await api.parts.caches.rebuilds.rebuild("reader", 5)
    for author, post_id in [("author", "kept"), ("author", "deleted"), ("former", "unfollowed")]:
        await api.post(author, post_id)
    await site.run_jobs(api)
    await api.delete("author", "deleted")
    await api.unfollow("reader", "former")
    await metrics.flush()
    before = scrape(listen)

    for _ in range(17):
        await api.home("reader")
    assert await code_of(api.home("")) == "INVALID_ARGUMENT"
    async with site.query_slots_taken():
        assert (await api.home("author")).degraded
    await metrics.flush()

    added = {key: value - before[key] for key, value in scrape(listen).items()}
    assert added["rpc_seconds_count", "GetHomeFeed"] == 19
    assert added["rpc_errors_total", "INVALID_ARGUMENT", "GetHomeFeed"] == 1
    assert added["cache_lookups_total", "timeline", "hit"] == 17
    assert added["cache_lookups_total", "timeline", "miss"] == 1
    assert added["dropped_entries_total", "deleted"] == 17
    assert added["dropped_entries_total", "unfollowed"] == 17
    assert added["degraded_replies_total", "timeline_unavailable"] == 1
    assert added["stage_seconds_count", "fill"] == added["outboxes_per_read_count",] >= 1
    await eventually(lambda: scrape(listen)["pending_jobs", "small"] == 1)
    now = scrape(listen)
    assert now["oldest_job_seconds", "small"] > 0 and 0 < now["redis_memory_ratio", "feeds"] < 1

    await api.post("author")
    await site.start()
    await api.settle()
    lags = "fanout_lag_seconds_count", "small"
    assert scrape(listen)[lags] - before[lags] == 2
    documented = re.findall(r"^\| `(fanfold_\w+)", (ROOT / "docs/reference.md").read_text(), re.M)
    served = {it.name for it in families(listen) if not it.name.endswith("_created")}
    assert {it.removesuffix("_total") for it in documented} == {
        it for it in served if it.startswith("fanfold_")
    }


@pytest.mark.extended
def test_counts_add_up_over_processes_and_outlive_one(tmp_path, listen):
    def read(times):
        for _ in range(times):
            with Client(server.address) as client:
                client.get_home_feed("reader")

    with serving(tmp_path, "--processes", "2", metrics_listen=listen) as server:
        read(20)
        children = psutil.Process(server.process.pid).children()
        first, _ = (it for it in children if "spawn_main" in " ".join(it.cmdline()))
        first.kill()
        until(lambda: not first.is_running())
        read(20)

        assert scrape(listen)["rpc_seconds_count", "GetHomeFeed"] == 40
        until(lambda: ("pending_jobs", "small") in scrape(listen))


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    async def Export(self, request, _):  # noqa: N802
        for resource in request.resource_spans:
            self.spans += (span for scope in resource.scope_spans for span in scope.spans)
        return trace_service_pb2.ExportTraceServiceResponse()


async def test_a_traced_call_joins_its_callers_trace_with_a_span_for_each_stage(site):
    collector, server, trace = Collector(), grpc.aio.server(), "ab" * 16
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    metadata = [("traceparent", f"00-{trace}-{'cd' * 8}-01")]

    async with site.serving(otlp_endpoint=endpoint, trace_share=0) as api:
        await api.home("not-sampled")
        await api.feeds.GetHomeFeed(
            feed_pb2.GetHomeFeedRequest(user_id="her-id"), metadata=metadata
        )
        await code_of(api.feeds.GetPost(feed_pb2.GetPostRequest(), metadata=metadata))
    await server.stop(None)

    *stages, read, failed = collector.spans
    assert {span.trace_id.hex() for span in collector.spans} == {trace}
    assert (read.name, read.status.message) == ("fanfold.v1.FeedService/GetHomeFeed", "")
    assert [(it.name, it.parent_span_id) for it in stages] == [
        (stage, read.span_id) for stage in ("gather", "fill", "reply")
    ]
    assert failed.status.message == "INVALID_ARGUMENT" and "her-id" not in str(collector.spans)
