"""Keeps a kernel wrapped and monitored: starts it, replaces it, and tells of its death."""

from __future__ import annotations

import asyncio
import signal

from jobvitals import recovery
from jobvitals.kernel.front_end import FrontEnd
from jobvitals.kernel.process import Privacy
from jobvitals.kernel.service import WrapperService
from jobvitals.kernel.specs import Catalog, Choice
from jobvitals.kernel.wrapped import WrappedKernel
from jobvitals.messages import only_warns, warn

PROBABLY_MEMORY = ", which often means that it ran out of memory"


class Keeper:
    def __init__(self, choice: Choice | None, privacy: Privacy, front_end: FrontEnd) -> None:
        self.choice, self._privacy, self._front_end = choice, privacy, front_end
        self.catalog = Catalog()
        self.service = WrapperService()
        self.kernel: WrappedKernel | None = None
        self._starting: asyncio.Task[WrappedKernel] | None = None
        self._burial: asyncio.Task[tuple[str, bool]] | None = None
        self._has_looked_for_crashes = False

    async def wrap(self, choice: Choice) -> WrappedKernel:
        """The kernel that was wrapped is ended only once the new one runs."""
        self._starting = asyncio.create_task(
            WrappedKernel.start(choice, self.catalog, self._privacy, self._front_end)
        )
        try:
            kernel = await self._starting
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None
        finally:
            self._starting = None
        await self.end(restart=False)
        self.choice, self.kernel = choice, kernel
        kernel.process.status.add_done_callback(lambda _: self._notice_death(kernel))
        self.service.follow(kernel.target)
        return kernel

    async def revive(self) -> None:
        """Starts the chosen kernel, if it has died or has not yet run."""
        if self.choice and not self.kernel:
            await self.wrap(self.choice)

    async def interrupt(self) -> None:
        if self._starting:
            self._starting.cancel()
        elif self.kernel:
            await self.kernel.process.interrupt()

    async def end(self, restart: bool) -> None:
        kernel, self.kernel = self.kernel, None
        if kernel:
            self.service.release()
            await kernel.process.ask_to_end(restart)
            await kernel.close()

    def _notice_death(self, kernel: WrappedKernel) -> None:
        if kernel is self.kernel:
            self.kernel = None
            self._burial = asyncio.create_task(self._bury(kernel))

    async def _bury(self, kernel: WrappedKernel) -> tuple[str, bool]:
        status = kernel.process.status.result()
        was_monitored = self.service.release(has_died=True)
        cause = self.service.describe_lack_of_memory(status) if was_monitored else None
        is_unexplained = status == -signal.SIGKILL and not was_monitored
        cause = cause or kernel.process.describe_end() + PROBABLY_MEMORY * is_unexplained
        await kernel.link.pass_last_output()
        await kernel.close()
        words = kernel.process.last_words()
        text = f"The kernel {kernel.choice.name} {cause}. Its variables are lost."
        return text + f"\nIt last wrote:\n{words}" * bool(words), was_monitored

    async def take_death(self) -> tuple[str, bool] | None:
        """How the kernel died, and whether under the monitor. Each death is given once."""
        burial, self._burial = self._burial, None
        return await burial if burial else None

    async def tell_of_deaths(self) -> None:
        """Those that no cell has reported."""
        if death := await self.take_death():
            warn(f"Since the last cell: {death[0]}")
        if not self._has_looked_for_crashes:
            self._has_looked_for_crashes = True
            only_warns(recovery.mention_last_crash)()
