"""One worker's metrics from those of its processes."""

from collections.abc import Iterable, Sequence

from prometheus_client import Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

# Of these a worker has its processes' least. Of all others it has their sum.
_LEAST = ("matchwarden_ready", "process_start_time_seconds", "process_max_fds", "_created")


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
