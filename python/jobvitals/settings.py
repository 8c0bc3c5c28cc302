"""The service's settings, under JUmPER's names."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Reports:
    enabled: bool = False
    level: str = "process"
    text: bool = False


@dataclass
class Monitoring:
    default_interval: float = 1.0
    user_interval: float | None = None
    running: bool = False


@dataclass
class VariableNames:
    perfdata: str
    cell_history: str


@dataclass
class Settings:
    perfreports: Reports = field(default_factory=Reports)
    monitoring: Monitoring = field(default_factory=Monitoring)
    export_vars: VariableNames = field(
        default_factory=lambda: VariableNames("perfdata_df", "cell_history_df")
    )
    loaded_vars: VariableNames = field(
        default_factory=lambda: VariableNames("loaded_perfdata_df", "loaded_cell_history_df")
    )
    visualizer_backend: str = "matplotlib"
    plots_disabled_reason: str | None = None
    display_disabled: bool = False
