"""How the wrapper kernel splits a cell, on seeded random cells."""

import asyncio
import importlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

OURS = ["%perfmonitor_stop\n", "%perfmonitor_plot --cell 1 # x\r\n", "%load_ext jobvitals\n"]
THEIRS = ["x\n", "%in% y\n", "%perfmonitor_stopped\n", "%load_ext sql\n", "a\f%list_kernels\n"]
OTHERS = ["{\n", "}\n", "# note\n", "\n", "  %perfmonitor_stop\n", "%%time\n", "%wrap_kernel ir\n"]


@pytest.fixture
def lines(python_environment):
    return importlib.import_module("jobvitals.kernel.lines")


async def is_in_block(code):
    return code.count("{") > code.count("}")


async def split_all(lines, text):
    steps = []
    while text:
        more, text = await lines.split(text, "r", is_in_block)
        steps += more
    return steps


def test_no_code_is_lost_reordered_or_cut_inside_a_block(lines):
    async def check(cell):
        steps = await split_all(lines, "".join(cell))
        parts = [step for step in steps if isinstance(step, str)]
        kept = [line for part in parts for line in lines.lines_of(part)]
        code = {*THEIRS, "{\n", "}\n", "%%time\n"}
        assert [line for line in kept if line in code] == [line for line in cell if line in code]
        magics = len(steps) - len(parts)
        assert magics + len(lines.find_magics("".join(parts))) == sum(
            "%" in line and line not in code for line in cell
        )
        for step in steps[:-1]:
            assert not (isinstance(step, str) and await is_in_block(step))
        if set(cell) <= {*OURS, *THEIRS}:
            assert magics == sum(line in OURS for line in cell)

    async def check_many():
        chance = random.Random(1)
        for _ in range(1000):
            await check(chance.choices(OURS + THEIRS + OTHERS, k=chance.randrange(9)))

    # Playwright may have an event loop running in this thread.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, check_many()).result()
