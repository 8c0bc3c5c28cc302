"""JUmPER's module names, served by jobvitals."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

from jobvitals import (
    adapter,
    collectors,
    load_ipython_extension,
    monitors,
    nodes,
    performance_data,
    service,
    service_monitoring,
    unload_ipython_extension,
)
from jobvitals.collectors import bases, handlers, network

__all__ = ["load_ipython_extension", "unload_ipython_extension"]


def _names(owner: object, names: str) -> dict[str, object]:
    return {name: getattr(owner, name) for name in names.split()}


def _find_magics(name: str) -> object:
    """Only those who need it pay for importing IPython."""
    if name != "PerfmonitorMagics":
        raise AttributeError(f"jumper_extension.ipython.magics has no {name}")
    from jobvitals.magics import PerfmonitorMagics

    return PerfmonitorMagics


_LOADING = _names(sys.modules[__name__], " ".join(__all__))
_MONITOR: dict[str, object] = {
    "MonitorProtocol": monitors.MonitorProtocol,
    "PerformanceMonitor": monitors.Monitor,
}
_NODES = _names(nodes, "NodeInfo NodeDataStore aggregate_node_info")
_MODULES: dict[str, dict[str, object]] = {
    "core.service": _names(service, "PerfmonitorService build_perfmonitor_service")
    | _names(adapter, "PerfmonitorMagicAdapter build_perfmonitor_magic_adapter"),
    "core.messages": _names(service_monitoring, "ExtensionErrorCode"),
    "adapters.data": _NODES | _names(performance_data, "PerformanceData"),
    "adapters.data.data": _names(performance_data, "PerformanceData"),
    "ipython": _LOADING,
    "ipython.extension": _LOADING,
    "ipython.magics": {"__getattr__": _find_magics},
    "adapters.data.node": _NODES,
    "utilities": _names(nodes, "get_available_levels is_slurm_available"),
    "monitor": _MONITOR,
    "monitor.common": _MONITOR,
    "monitor.backends.thread": _MONITOR,
    "monitor.backends.native_c": {"CSubprocessPerformanceMonitor": monitors.Monitor},
    "monitor.backends.subprocess_python": {"SubprocessPerformanceMonitor": monitors.Monitor},
    "monitor.backends.slurm_multinode": _names(monitors, "SlurmMultinodeMonitor"),
    "monitor.backends.slurm_multinode.monitor": _names(monitors, "SlurmMultinodeMonitor"),
    "monitor.metrics.network": _names(network, "NetworkCollectorBackend"),
    "monitor.metrics.common": _names(
        collectors, "CollectorBackend StorageHandler CollectionContext"
    ),
    "monitor.metrics.context": _names(collectors, "CollectionContext"),
    "monitor.metrics.handlers": {
        name: handler for name, handler in vars(handlers).items() if name.endswith("Handler")
    },
    "monitor.metrics.cpu.common": {"CpuCollectorBackend": bases.NodeCollectorBackend},
    "monitor.metrics.memory.common": {"MemoryCollectorBackend": bases.NodeCollectorBackend},
    "monitor.metrics.io.common": {"IoCollectorBackend": bases.CollectorBackend},
    "monitor.metrics.network.common": _names(network, "NetworkCollectorBackend"),
    "monitor.metrics.network.psutil": _names(network, "PsutilNetworkCollector"),
}


def _provide(path: str, names: dict[str, object]) -> None:
    module = sys.modules[__name__]
    for part in path.split("."):
        name = f"{module.__name__}.{part}"
        made = module_from_spec(ModuleSpec(name, None, is_package=True))
        setattr(module, part, sys.modules.setdefault(name, made))
        module = sys.modules[name]
    vars(module).update(names)


for _path, _content in _MODULES.items():
    _provide(_path, _content)
