"""Two real ClickHouse engines on loopback: Debian's server, and today's through chdb.

scripts/fetch-references unpacks both. conftest.py has their fixtures, and bench/ uses them too."""

import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from services import Service

REFERENCES = Path(__file__).resolve().parents[2] / "build/references"
SERVER = REFERENCES / "clickhouse/usr/sbin/clickhouse-server"
# Beside "default", who has no password. The reader can change nothing.
WRITER, READER, PASSWORD = "writer", "reader", "open se$ame:&<'"

CONFIG = """<yandex>
<logger><level>warning</level><log>{folder}/log</log></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{port}</http_port>
<path>{folder}/data/</path>
<users_config>users.xml</users_config>
<mark_cache_size>268435456</mark_cache_size>
<keep_alive_timeout>3</keep_alive_timeout>
<compression><case><method>zstd</method></case></compression>
{extra}
</yandex>"""
USER = """<{0}><password><![CDATA[{1}]]></password><profile>{2}</profile><quota>default</quota>
<networks><ip>127.0.0.1</ip></networks></{0}>"""
USERS = f"""<yandex>
<profiles><default><background_pool_size>2</background_pool_size>
<background_schedule_pool_size>1</background_schedule_pool_size></default>
<reading><readonly>2</readonly></reading></profiles>
<quotas><default/></quotas>
<users>{USER.format("default", "", "default")}{USER.format(WRITER, PASSWORD, "default")}
{USER.format(READER, PASSWORD, "reading")}</users>
</yandex>"""

_names = itertools.count()


def scratch_space():
    """Tables are thousands of small files, which can take a disk a minute to remove."""
    has_room = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**30
    return "/dev/shm" if has_room else "/var/tmp"


class Engine(Service):
    def __init__(self, parent=None):
        parent = parent or scratch_space()
        super().__init__(Path(tempfile.mkdtemp(prefix="jobvitals-clickhouse-", dir=parent)))

    def run(self, *words, **env):
        env |= {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        return self.launch(words, lambda: self.query("SELECT 1"), env)

    def send(self, body, **parameters):
        """The body is a statement, or the rows of the parameter `query`. The reply is in bytes."""
        body = body.encode() if isinstance(body, str) else body
        status, reply = self.request("POST", f"/?{urlencode(parameters)}", body)
        assert status == 200, (reply, body[:2000])
        return reply

    def query(self, sql, **parameters):
        """The reply as text."""
        return self.send(sql, **parameters).decode()

    def database(self, name=None):
        """Without a name, one that nobody has used. The first writer makes it."""
        return Database(self, name or f"test_{next(_names)}")


class Server(Engine):
    """Debian's 18.16. `extra` goes into its config."""

    is_modern = False

    def __init__(self, extra="", parent=None):
        super().__init__(parent)
        self.extra = extra

    def start(self):
        config = self.folder / "config.xml"
        config.write_text(CONFIG.format(folder=self.folder, port=self.port, extra=self.extra))
        (self.folder / "users.xml").write_text(USERS)
        root = REFERENCES / "clickhouse"
        places = [root / "usr/lib", *root.glob("usr/lib/*-linux-*"), *root.glob("lib/*-linux-*")]
        libraries = ":".join(map(str, places))
        return self.run(SERVER, f"--config-file={config}", LD_LIBRARY_PATH=libraries)


class Chdb(Engine):
    is_modern = True

    def start(self):
        bridge = Path(__file__).with_name("chdb_bridge.py")
        words = ("/usr/bin/python3", bridge, self.folder, str(self.port))
        return self.run(*words, PYTHONPATH=str(REFERENCES / "chdb"))


class Database:
    def __init__(self, engine, name):
        self.engine, self.name, self.url = engine, name, engine.url
        self.flags = ("--clickhouse", engine.url, "--clickhouse-database", name)

    def query(self, sql):
        return self.engine.query(sql, database=self.name)

    def rows(self, sql):
        """As dictionaries. Integers of 64 bits are numbers, and NaN is None."""
        reply = json.loads(self.query(f"{sql} FORMAT JSON"))
        wide = [c["name"] for c in reply["meta"] if c["type"] in ("UInt64", "Int64")]
        return [row | {name: int(row[name]) for name in wide} for row in reply["data"]]

    def value(self, sql):
        [row] = self.rows(sql)
        [value] = row.values()
        return value

    def has_table(self, table):
        sql = f"SELECT 1 FROM system.tables WHERE database = '{self.name}' AND name = '{table}'"
        return bool(self.engine.query(sql))

    def push(self, shell, *words, **options):
        return shell.run("jobvitals", "push", *self.flags, *words, **options)
