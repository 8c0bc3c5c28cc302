"""What a collector and a handler must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Protocol

from jobvitals.collectors.context import CollectionContext
from jobvitals.nodes import NodeInfo


class CollectorBackend(ABC):
    name: str

    def setup(self) -> dict[str, Any] | None:
        """Called once. It may give `num_gpus`, `gpu_memory` and `gpu_name` for `node_info`."""
        return None

    def snapshot(self, context: CollectionContext) -> None:
        """Called at each reading, before any collector's `collect`."""
        return None

    @abstractmethod
    def collect(self, level: str, context: CollectionContext) -> Any:
        """What it returns goes to the handler."""


class NodeCollectorBackend(CollectorBackend):
    """For an entry with `inject: [node_info]`."""

    def __init__(self, node_info: NodeInfo) -> None:
        self._node_info = node_info


class StorageHandler(Protocol):
    def transform(self, raw: Any, level: str) -> dict[str, float]:
        """Names the values as columns."""
