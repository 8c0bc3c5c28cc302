"""Lets another process publish a kernel's messages, even while a C call holds the GIL.

ipykernel publishes from a Python thread, which needs the GIL. So its socket is handed to ZeroMQ's
proxy, which runs in C. That thread and the other process then both send to the proxy.
"""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import zmq
from zmq.eventloop.zmqstream import ZMQStream

from jobvitals.messages import Error

SUBSCRIBE_TO_ALL = b"\x01"
AWAITED_TOPIC = "jobvitals.last."
WAIT_SECONDS = 1
START_WAIT_SECONDS = 30

Frames = Sequence[Any]
Send = Callable[[Frames], object]


class Relay:
    """It stands in for the socket of ipykernel's IOPubThread, for the rest of the kernel's life."""

    def __init__(self, publisher: Any) -> None:
        # It may send messages of its own first, and must then send the one that it is given.
        self.inspector: Callable[[Frames, Send], None] | None = None
        name = f"jobvitals-{os.urandom(16).hex()}"
        self.address = f"ipc://@{name}"
        self._publisher, self._public, self._pid = publisher, publisher.socket, os.getpid()
        self._sockets: list[zmq.Socket[bytes]] = []
        try:
            self._connect_sockets(f"inproc://{name}")
        except zmq.ZMQError as error:
            self._close_sockets()
            raise Error(f"there is no live meter: {error}") from error
        self._proxy = threading.Thread(target=self._forward, name="jobvitals-relay", daemon=True)
        publisher.schedule(self._take_over)

    def _open(self, kind: int) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = self._public.context.socket(kind)
        self._sockets.append(socket)
        socket.linger = socket.sndhwm = socket.rcvhwm = 0  # no limit, so that nothing is dropped
        return socket

    def _connect_sockets(self, stem: str) -> None:
        self._inner, self._inlet = self._open(zmq.XPUB), self._open(zmq.XSUB)
        self._inner.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._inner.bind(f"{stem}-in")
        self._inlet.connect(f"{stem}-in")
        # A client's leaving takes one subscription away, so the second keeps messages flowing.
        for _ in range(2):
            self._inlet.send(SUBSCRIBE_TO_ALL)
            self._inner.recv()
        # An abstract socket leaves no file when the kernel is killed, and has no mode to guard it.
        self._inlet.setsockopt(zmq.IPC_FILTER_UID, os.geteuid())
        self._inlet.bind(self.address)
        self._copies, self._awaited = self._open(zmq.PUB), self._open(zmq.SUB)
        self._awaited.subscribe(AWAITED_TOPIC)
        self._copies.bind(f"{stem}-copies")
        self._awaited.connect(f"{stem}-copies")
        self._control, self._stopper = self._open(zmq.PAIR), self._open(zmq.PAIR)
        self._control.bind(f"{stem}-control")
        self._stopper.connect(f"{stem}-control")

    def _take_over(self) -> None:
        """In the publisher's thread, which alone may use its socket."""
        publisher = self._publisher
        # ipykernel 7 greets each new subscriber, and so also reads from the socket.
        if greeter := getattr(publisher, "_xpub_stream", None):
            greeter.io_loop.remove_handler(self._public)
            greeter.socket = None
            publisher._xpub_stream = ZMQStream(self._inner, publisher.io_loop)
            publisher._xpub_stream.on_recv(publisher._handle_subscription)
        publisher.socket = self
        self._proxy.start()

    def _forward(self) -> None:
        # After a signal, the proxy would need the GIL to go on.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        zmq.proxy_steerable(self._inlet, self._public, self._copies, self._control)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def send_multipart(self, frames: Frames, *args: Any, **kwargs: Any) -> None:
        def send(message: Frames) -> object:
            return self._inner.send_multipart(message, *args, **kwargs)

        if inspector := self.inspector:
            inspector(frames, send)
        else:
            send(frames)

    def await_own_messages(self) -> None:
        """Waits until the inspector has seen all that the kernel has published so far."""
        is_done = threading.Event()
        self._publisher.schedule(is_done.set)
        is_done.wait(START_WAIT_SECONDS)

    def await_topic(self, topic: str) -> None:
        """Waits until such a message has passed. It must start with AWAITED_TOPIC."""
        deadline = time.monotonic() + WAIT_SECONDS
        while self._awaited.poll(max(round(1000 * (deadline - time.monotonic())), 0)):
            if self._awaited.recv_multipart()[0] == topic.encode():
                return

    def close(self) -> None:
        """ipykernel calls it at its end, and then waits until all sockets are closed."""
        if os.getpid() != self._pid:
            return
        self._stopper.send(b"TERMINATE")
        self._proxy.join()
        while self._inlet.poll(0):
            self._public.send_multipart(self._inlet.recv_multipart())
        self._close_sockets()
        self._public.close()

    def _close_sockets(self) -> None:
        for socket in self._sockets:
            socket.close()


def relay_of(publisher: Any) -> Relay:
    if not isinstance(publisher.socket, Relay):
        Relay(publisher).await_own_messages()
    relay: Relay = publisher.socket
    return relay
