"""The metrics of the HTTP side, and one worker's metrics from those of its processes."""

from collections.abc import Iterable, Sequence

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from stream_app.web.roles import RELAYED_HEADER

# Of these a worker has its processes' least. Of all others it has their sum.
_LEAST = ("matchwarden_ready", "process_start_time_seconds", "process_max_fds", "_created")


class Errors:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._replies = Counter(
            "matchwarden_http_errors",
            "Replies that were errors.",
            ["status"],
            registry=self.registry,
        )
        # A rate misses the first error of a status that had no series before it.
        for status in (400, 500, 503):
            self._replies.labels(status)

    async def count(self, request: web.Request, response: web.StreamResponse) -> None:
        # A probe's 503 is its answer, and a relayed error is counted where it was first asked.
        asked = request.path.startswith("/v1") and RELAYED_HEADER not in request.headers
        if response.status >= 400 and asked:
            self._replies.labels(response.status).inc()


ERRORS = web.AppKey("errors", Errors)


class _Merged:
    def __init__(self, parts: Iterable[bytes]) -> None:
        self._families: dict[str, Metric] = {}
        self._samples: dict[str, dict[object, Sample]] = {}
        for part in parts:
            for family in text_string_to_metric_families(part.decode()):
                self._families.setdefault(family.name, family)
                samples = self._samples.setdefault(family.name, {})
                for sample in family.samples:
                    key = sample.name, frozenset(sample.labels.items())
                    if key in samples:
                        values = sample.value, samples[key].value
                        value = min(values) if sample.name.endswith(_LEAST) else sum(values)
                        sample = sample._replace(value=value)
                    samples[key] = sample

    def collect(self) -> Iterable[Metric]:
        for name, family in self._families.items():
            family.samples = list(self._samples[name].values())
            yield family


def merged(parts: Sequence[bytes]) -> bytes:
    return parts[0] if len(parts) == 1 else generate_latest(_Merged(parts))
