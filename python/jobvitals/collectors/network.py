"""JUmPER's example of a collector. Unlike the built-in one, it counts loopback too."""

from __future__ import annotations

from jobvitals.collectors.bases import CollectorBackend
from jobvitals.collectors.context import CollectionContext

COUNTERS = ("bytes_sent", "bytes_recv", "packets_sent", "packets_recv")


class NetworkCollectorBackend(CollectorBackend):
    name = "network-base"


class PsutilNetworkCollector(NetworkCollectorBackend):
    name = "network-psutil"

    def collect(self, level: str, context: CollectionContext) -> list[int]:
        import psutil

        node = psutil.net_io_counters() if level == "system" else None
        return [getattr(node, counter, 0) for counter in COUNTERS]
