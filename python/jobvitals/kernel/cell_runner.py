"""Runs a cell: its magics here, and its code in the wrapped kernel, between two samples."""

from __future__ import annotations

import asyncio
import sys
from argparse import Namespace
from dataclasses import dataclass, field

from jobvitals import arguments
from jobvitals.adapter import PerfmonitorMagicAdapter
from jobvitals.core import Json
from jobvitals.kernel import lines
from jobvitals.kernel.front_end import FrontEnd
from jobvitals.kernel.keeper import Keeper
from jobvitals.kernel.lines import Magic
from jobvitals.kernel.link import Died
from jobvitals.kernel.script import ScriptWriter
from jobvitals.messages import Error, only_warns, say, warn

STARTING_MAGICS = ("perfmonitor_start", "perfmonitor_fast_setup", "perfmonitor_enable_perfreports")
NOTHING_WRAPPED = "no kernel is wrapped yet; choose one of %list_kernels with %wrap_kernel NAME"


class _CodeFailed(Exception):
    """The wrapped kernel has shown the error itself."""


@dataclass
class _Run:
    request: Json
    prompt: int
    is_silent: bool
    is_counted: bool  # whether it uses up its prompt
    reply: Json = field(
        default_factory=lambda: {"status": "ok", "payload": [], "user_expressions": {}}
    )
    has_run_code: bool = False


class CellRunner:
    def __init__(self, keeper: Keeper, front_end: FrontEnd) -> None:
        self._keeper, self._front_end = keeper, front_end
        self._adapter = PerfmonitorMagicAdapter(keeper.service)
        self._script = ScriptWriter()
        self._postponed: list[Magic] = []  # until there is a kernel to monitor
        self._is_in_magic = self._is_interrupted = False

    def interrupt(self, loop: asyncio.AbstractEventLoop) -> None:
        """For the handler of SIGINT."""
        if self._is_in_magic:
            raise KeyboardInterrupt
        self._is_interrupted = True
        asyncio.run_coroutine_threadsafe(self._keeper.interrupt(), loop)

    async def run(self, request: Json, prompt: int, is_silent: bool, is_counted: bool) -> Json:
        run = _Run(request, prompt, is_silent, is_counted)
        self._is_interrupted = False
        failure: BaseException | None = None
        was_monitored = False
        try:
            await self._run_steps(run)
        except _CodeFailed as error:
            failure = error
        except Died as error:
            failure = error
            text, was_monitored = await self._keeper.take_death() or (
                "The kernel has ended.",
                False,
            )
            self._fail(run, "KernelDied", f"{text}\nThe next cell starts it anew.")
        except KeyboardInterrupt as error:
            failure = error
            self._fail(run, "KeyboardInterrupt", "Interrupted")
        except Exception as error:  # a cell must always get its reply
            failure = error
            name = type(error).__name__
            self._fail(run, name, str(error) if isinstance(error, Error) else f"{name}: {error}")
        try:
            self._end_cell(run, failure, was_monitored)
        except Exception as error:
            warn(f"cannot report on the cell: {error!r}")
        return run.reply | {"execution_count": prompt}

    def _end_cell(self, run: _Run, failure: BaseException | None, reports_death: bool) -> None:
        service = self._keeper.service
        cell = service.running_cell
        if not cell:
            return
        cell.is_unfinished = isinstance(failure, Died)
        failure = None if cell.is_unfinished else failure
        self._adapter.on_post_run_cell(failure, run.prompt if run.is_counted else None)
        if reports_death:
            service.report_fatal_cell(cell)

    def _fail(self, run: _Run, name: str, text: str) -> None:
        error = {"ename": name, "evalue": text, "traceback": f"[jobvitals] {text}".split("\n")}
        run.reply |= error | {"status": "error"}
        _flush()
        self._front_end.publish("error", error, run.request)

    @property
    def _language(self) -> str:
        return self._keeper.kernel.language if self._keeper.kernel else ""

    async def _is_unfinished(self, code: str) -> bool:
        kernel = self._keeper.kernel
        return kernel is not None and await kernel.is_unfinished(code)

    async def _run_steps(self, run: _Run) -> None:
        source = run.request["content"]["code"]
        magics = lines.find_magics(source)
        await self._prepare(run, magics)
        steps, rest = await lines.split(source, self._language, self._is_unfinished)
        if not magics and self._keeper.kernel:
            steps = [source]  # even a mere comment is for the kernel to judge
        if not run.is_silent and source.strip():
            has_code = lines.has_code(source, self._language) and not self._script.path
            self._adapter.on_pre_run_cell(source, list(map(str, magics)), not has_code)
            if cell := self._keeper.service.running_cell:
                cell.has_other_code = has_code
        while steps:
            if self._is_interrupted:
                raise KeyboardInterrupt
            step = steps.pop(0)
            await (self._run_code(run, step) if isinstance(step, str) else self._run_magic(step))
            if not steps:
                steps, rest = await lines.split(rest, self._language, self._is_unfinished)

    async def _prepare(self, run: _Run, magics: list[Magic]) -> None:
        """None of this is to count for the cell."""
        if not run.is_silent:
            await self._keeper.tell_of_deaths()
        if not any(magic.name == "wrap_kernel" for magic in magics):
            await self._keeper.revive()
        if kernel := self._keeper.kernel:
            kernel.process.forget_last_words()
            await kernel.catch_up(run.prompt)

    async def _run_code(self, run: _Run, code: str) -> None:
        if self._script.path and not run.is_silent:
            self._script.add(code)
            return
        await self._keeper.revive()
        kernel = self._keeper.kernel
        if not kernel:
            raise Error(NOTHING_WRAPPED)
        await kernel.catch_up(run.prompt)
        _flush()
        # Only we have a queue of cells to abort.
        content = {"user_expressions": {}, "allow_stdin": False} | run.request["content"]
        content |= {"code": code, "silent": run.is_silent, "stop_on_error": False}
        content["store_history"] = run.is_counted and not run.has_run_code
        run.has_run_code = True
        reply = await kernel.execute(content, run.request)
        run.reply |= reply | {"payload": run.reply["payload"] + (reply.get("payload") or [])}
        if run.reply["status"] != "ok":
            # R and bash still answer an interrupt with the status "abort", which stops no queue.
            defaults = {"ename": "KeyboardInterrupt", "evalue": "", "traceback": []}
            run.reply = defaults | run.reply | {"status": "error"}
            raise _CodeFailed
        self._is_interrupted = False  # the code has handled it

    async def _run_magic(self, magic: Magic) -> None:
        if magic.name == "wrap_kernel":
            # Unlike the others it fails its cell, since the next ones would run in the wrong place.
            if given := arguments.parse(magic.name, magic.arguments):
                await self._wrap(given)
        elif magic.name != "load_ext":
            self._is_in_magic = True
            try:
                self._run_local_magic(magic)
            finally:
                self._is_in_magic = False

    @only_warns
    def _run_local_magic(self, magic: Magic) -> None:
        keeper = self._keeper
        given = arguments.parse(magic.name, magic.arguments)
        if not given:
            return
        if keeper.kernel:
            keeper.kernel.process.enter_its_directory()
        if magic.name == "list_kernels":
            for folder in given.folders:
                only_warns(keeper.catalog.add_folder)(folder)
            keeper.catalog.show(keeper.choice)
        elif magic.name == "start_write_script":
            language = keeper.kernel.info.get("language_info", {}) if keeper.kernel else {}
            self._script.start(" ".join(given.path), language.get("file_extension", ""))
        elif magic.name == "end_write_script":
            self._script.end()
        elif magic.name in STARTING_MAGICS and not keeper.kernel:
            self._postponed.append(magic)
            say("Monitoring starts once %wrap_kernel has started a kernel.")
        elif magic.name == "perfmonitor_stop" and self._postponed:
            self._postponed.clear()
        else:
            getattr(self._adapter, magic.name)(magic.arguments)

    async def _wrap(self, given: Namespace) -> None:
        keeper = self._keeper
        choice, kernel = keeper.catalog.choose(given.name), keeper.kernel
        if given.save is not None:
            keeper.catalog.check_new_name(given.save)
        former_language = self._language
        # Running a notebook's first cell again must not cost its variables.
        if not (kernel and kernel.choice == choice):
            kernel = await keeper.wrap(choice)
        language = kernel.info.get("language_info", {})
        about = f"{language.get('name', '')} {language.get('version', '')}".strip()
        hint = " Reload the page for its highlighting." * (kernel.language != former_language)
        say(f"Cells now run in {about or 'another language'}, in the kernel {choice.name}.{hint}")
        if given.save is not None:
            keeper.catalog.save(choice, given.save)
        while self._postponed:
            await self._run_magic(self._postponed.pop(0))


def _flush() -> None:
    """What the magics have printed must come before the wrapped kernel's output."""
    sys.stdout.flush()
    sys.stderr.flush()
