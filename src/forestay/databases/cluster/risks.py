"""What does not hurt a Cluster yet, as a metric. It is read from the statuses, where it is told."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from forestay.databases.api.cluster import Cluster
from forestay.runtime import Cache


class RiskMetrics(Collector):
    def __init__(self, clusters: Cache[Cluster]) -> None:
        self._clusters = clusters

    def collect(self) -> Iterator[Metric]:
        risks = GaugeMetricFamily(
            "forestay_database_risks",
            "What threatens a Cluster that may still work, by cause.",
            labels=["namespace", "cluster", "cause"],
        )
        for cluster in list(self._clusters.values()):
            causes = Counter(risk.cause for risk in cluster.status.risks or ())
            for cause, count in causes.items():
                risks.add_metric([cluster.key.namespace, cluster.key.name, cause], count)
        yield risks
