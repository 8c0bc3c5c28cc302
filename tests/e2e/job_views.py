"""Asking the stores and Grafana's SQL about jobs."""

import json
from datetime import datetime
from typing import Any

from clickhouse import Database
from conftest import Shell
from grafana import ALL, expand, panels_of
from random_jobs import EPOCH
from servers import Server

RANGE = {"start": EPOCH - 60, "end": EPOCH + 86400}


def share(shell: Shell) -> None:
    """Lets the ordinary user read what the test has written."""
    shell.run("chmod", "-R", "a+rX", ".", as_root=True)


def listed(server: Server, **scope: Any) -> list[dict[str, Any]]:
    return server.get("jobs", **RANGE | scope)["jobs"]


class Grafana:
    """The tables of the exported dashboards."""

    def __init__(self, shell: Shell, database: Database) -> None:
        self.database, self.folder = database, shell.folder / f"grafana-{database.name}"
        flags = ("--clickhouse-database", database.name)
        shell.run("jobvitals", "grafana", "export", *flags, self.folder)
        self.epoch = datetime.fromisoformat(database.value(f"SELECT toDateTime({EPOCH})"))

    def table(self, dashboard: str, title: str, job: str = "") -> list[dict[str, Any]]:
        model = json.loads((self.folder / f"dashboards/{dashboard}.json").read_text())
        [[target]] = [panel["targets"] for panel in panels_of(model) if panel["title"] == title]
        return self.database.rows(expand(target["rawSql"], *RANGE.values(), 60, job=job, host=ALL))

    def time(self, text: str) -> float:
        return EPOCH + (datetime.fromisoformat(text) - self.epoch).total_seconds()
