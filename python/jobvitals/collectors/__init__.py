"""What collectors written in Python are built from. docs/own-collectors.md describes them."""

from jobvitals.collectors.bases import CollectorBackend, StorageHandler
from jobvitals.collectors.context import CollectionContext
from jobvitals.collectors.handlers import (
    CumulativeRateHandler,
    NoOpHandler,
    PerDeviceAggregateHandler,
    PerDeviceMultiAggregateHandler,
    ScalarHandler,
)
from jobvitals.collectors.network import NetworkCollectorBackend, PsutilNetworkCollector

__all__ = [
    "CollectionContext",
    "CollectorBackend",
    "CumulativeRateHandler",
    "NetworkCollectorBackend",
    "NoOpHandler",
    "PerDeviceAggregateHandler",
    "PerDeviceMultiAggregateHandler",
    "PsutilNetworkCollector",
    "ScalarHandler",
    "StorageHandler",
]
