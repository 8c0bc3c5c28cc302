"""JUmPER's CSV and JSON files of samples and of cells."""

from __future__ import annotations

import ast
import csv
import io
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas
from pandas import DataFrame

from jobvitals.cells import FIGURES
from jobvitals.core import expanded
from jobvitals.messages import Error, naming_os_errors, warn
from jobvitals.session import HISTORY_COLUMNS

MAX_FILE_BYTES = 2**31
SAMPLE_COLUMNS = (
    "time",
    "memory",
    "io_read_count",
    "io_write_count",
    "io_read",
    "io_write",
    "cpu_util_avg",
    "cpu_util_min",
    "cpu_util_max",
)
DEVICE_COLUMN = re.compile(r"(cpu_util|gpu_(util|band|mem))_(\d+|avg|min|max)")
TEXT_COLUMNS = ("raw_cell", "cell_magics")
# A spreadsheet runs a field that starts so, unless an apostrophe comes first.
FORMULA = r"'*(?: *[-+=@]|[\t\r])"

# How the files that we write start, by their ending. Any other ending is a table's.
OUR_STARTS = {
    ".jpg": rb"\xff\xd8",
    ".jpeg": rb"\xff\xd8",
    ".jvr": rb"\x89JVR",
    ".pkl": rb"\x80.{14}\x06figure",
    ".zip": rb"PK\x03\x04.{26}(perf_\w+|cell_history)\.csv",
}
OUR_TABLE_START = rb"\[\]$|(\[\s*\{[^}]*|[^\n]*)(cpu_util_avg|raw_cell)"


def format_of(name: str) -> str:
    kind = Path(name).suffix.lower().lstrip(".") or "csv"
    if kind not in ("csv", "json"):
        raise Error(f"{name}: the name must end in .csv or .json")
    return kind


def _check_starts_with(path: Path, pattern: bytes) -> None:
    with path.open("rb") as file:
        head = file.read(2**16)
    if head and not re.match(pattern, head, re.S):
        raise Error(f"will not replace {path}, which is not an earlier export; use another name")


@contextmanager
def replacing(path: Path, mode: int = 0o666, start: bytes = b"") -> Iterator[IO[bytes]]:
    """The old file stays as it is until the new one is whole. It must match the pattern `start`,
    by default that of the name's ending."""
    draft = path.resolve().with_name(f".jobvitals-{secrets.token_hex(6)}")
    with naming_os_errors(f"write {path}"):
        if path.is_file():
            _check_starts_with(path, start or OUR_STARTS.get(path.suffix.lower(), OUR_TABLE_START))
        elif path.exists():  # a device or a FIFO
            with path.open("wb") as stream:
                yield stream
            return
        file = os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb")
        try:
            with file:
                if path.exists():
                    shutil.copymode(path, draft)
                yield file
            draft.replace(path.resolve())
        finally:
            draft.unlink(missing_ok=True)


def _protect(text: str) -> str:
    return f"'{text}" if re.match(FORMULA, text) else text


def encode(table: DataFrame, kind: str) -> bytes:
    if kind == "json":
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        return json.dumps(rows, indent=2).encode()
    if "raw_cell" in table:
        table = table.assign(raw_cell=table["raw_cell"].map(_protect))
    # Where ; or a tab divides fields, what follows one in a bare field would start a new one.
    quoting = csv.QUOTE_NONNUMERIC if "raw_cell" in table else csv.QUOTE_MINIMAL
    header = table.iloc[:0].rename(columns=_protect).to_csv(index=False)
    body = table.to_csv(index=False, header=False, quoting=quoting)  # type: ignore[call-overload]
    return str(header + body).encode(errors="replace")


def write(table: DataFrame, name: str) -> None:
    content = encode(table, format_of(name))
    with replacing(expanded(name)) as file:
        file.write(content)


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Error(f"{name} has over {MAX_FILE_BYTES // 2**30} GiB, which is the limit")


def read_bytes(name: str) -> bytes:
    path = expanded(name)
    with naming_os_errors(f"read {name}"):
        check_size(name, path.stat().st_size)
        if not (path.is_file() or path.is_dir()):
            raise Error(f"{name} is not a plain file")
        return path.read_bytes()


def parse_json(name: str, content: bytes) -> object:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Error(f"{name} is not JSON: {error}") from None


def _parse_csv(name: str, content: bytes) -> DataFrame:
    """A spreadsheet may have saved it with ; or tabs, and with empty rows and columns."""
    try:
        text = content.decode("utf-8-sig").lstrip()
    except UnicodeDecodeError as error:
        raise Error(f"{name} is not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    heading = re.split("[\r\n]", text, maxsplit=1)[0]
    if heading and "time" not in heading.lower():
        raise Error(f'{name} must start with the names of its columns, not "{heading[:40]}"')
    try:
        fields = pandas.read_csv(
            io.StringIO(text, newline=None),
            sep=max(",;\t", key=heading.count),
            header=None,
            dtype=object,
            keep_default_na=False,
            na_values=[""],
        )
    except ValueError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise Error(f"{name} is not a table: {cause}") from None
    fields = fields.dropna(how="all").dropna(how="all", axis="columns")
    names = [re.sub(f"^'(?={FORMULA})", "", str(field).strip()) for field in fields.values[:1].flat]
    return fields.iloc[1:].set_axis(names, axis="columns").reset_index(drop=True)


def _as_numbers(name: str, column: pandas.Series[str]) -> pandas.Series[float]:
    if pandas.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype(object).where(column.notna(), "").map(lambda value: str(value).strip())
    is_bad = ~text.str.fullmatch(r"(?i)|nan|[-+]?(inf|(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?)")
    has_comma = text.str.contains(",")
    # 1,234 is a thousand and more in one country, and little over one in the next.
    is_grouped = text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    if has_comma.any() and (
        text.str.contains(".", regex=False).any() or is_grouped[has_comma].all()
    ):
        is_bad |= has_comma
    if is_bad.any():
        row = int(is_bad.to_numpy().argmax())
        found = text.iloc[row][:40]
        raise Error(f'{name}, row {row + 1}: {column.name} is "{found}", not a number like 1234.5')
    return text.str.replace(",", ".").replace("", "nan").astype(object).astype(float)


def _parse(name: str, content: bytes, required: Sequence[str], what: str) -> DataFrame:
    if format_of(name) == "csv":
        table = _parse_csv(name, content)
    else:
        rows = parse_json(name, content)
        if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            raise Error(f"{name} must be a JSON array with an object for each row")
        table = DataFrame(rows)
    known = {*SAMPLE_COLUMNS, *HISTORY_COLUMNS, *FIGURES}
    known |= {key for key in map(str.lower, table.columns) if DEVICE_COLUMN.fullmatch(key)}
    table = table.rename(columns=lambda key: key.lower() if key.lower() in known else key)
    if missing := [column for column in required if column not in table]:
        raise Error(f"{name} is not {what}: it lacks the columns {', '.join(missing)}")
    if table.columns.has_duplicates:
        raise Error(f"{name} has the column {table.columns[table.columns.duplicated()][0]} twice")
    for column in table.columns:
        try:
            if column not in TEXT_COLUMNS:
                table[column] = _as_numbers(name, table[column])
        except Error:
            if column in known:
                raise
    if "cell_index" in table:
        if (table["cell_index"].dropna() % 1 != 0).any() or table["cell_index"].max() > 1e9:
            raise Error(f"{name}: cell_index must be a whole number, of at most 9 digits")
        table["cell_index"] = table["cell_index"].astype("Int64")
    return table


def _require_values(name: str, table: DataFrame, columns: Sequence[str]) -> None:
    for column in columns:
        is_bad = ~table[column].astype(float).between(0, 1e12)
        if is_bad.any():
            row = int(is_bad.to_numpy().argmax()) + 1
            raise Error(f"{name}, row {row}: {column} is missing, negative or far too large")


def has_false_io(samples: DataFrame) -> bool:
    """JUmPER up to 0.3.6 divided lifetime totals by the time step. Only it has memory second."""
    return list(samples.columns[:3]) == list(SAMPLE_COLUMNS[:3])


def parse_samples(name: str, content: bytes) -> DataFrame:
    samples = _parse(name, content, SAMPLE_COLUMNS, "performance data")
    _require_values(name, samples, ["time"])
    if has_false_io(samples):
        warn(f"{name} is from an older JUmPER, whose I/O columns are no rates; plots correct that")
    return samples


def _parse_magics(value: object) -> list[str]:
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value.strip())
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            value = [value]
    return list(map(str, value)) if isinstance(value, list) else []


def parse_history(name: str, content: bytes) -> DataFrame:
    history = _parse(name, content, HISTORY_COLUMNS[:-1], "a cell history")
    _require_values(name, history, ["cell_index", "start_time", "end_time", "wallclock_start_time"])
    history["cell_index"] = history["cell_index"].astype(int)
    history["raw_cell"] = history["raw_cell"].fillna("").astype(str)
    if format_of(name) == "csv" and FIGURES[0] in history:  # so it was we who wrote it
        history["raw_cell"] = history["raw_cell"].str.replace(f"^'({FORMULA})", r"\1", regex=True)
    if "cell_magics" in history:
        history["cell_magics"] = pandas.Series(list(map(_parse_magics, history["cell_magics"])))
    return history
