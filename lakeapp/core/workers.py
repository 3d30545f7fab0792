"""A pool of worker processes, for code whose crash or hang must cost only one call.

Each is a fresh interpreter, not `multiprocessing`, which would run the user's script again and fails in notebooks.
Functions reach it by pickle, so they must be defined at the top of a module.
"""

import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import LifoQueue
from typing import IO, Any

from lakeapp.core.errors import LakeError
from lakeapp.core.progress import Report, silent

START_S = 600  # imports are slow from a cold network disk
PULSE_S = 0.25  # between reports of progress
BUFFER_BYTES = 4 << 20

_parent: "_Replies | None" = None  # in a worker, its connection


class Stopped(LakeError):
    """The job is ending, and this work was cut short for that reason."""


class WorkerError(LakeError):
    """A call crashed its worker, or raised an error that nothing was written for."""


class WorkerHung(WorkerError):
    """A call showed no progress for too long, and its worker was killed."""


class WorkerPool:
    """Workers of one kind, each lent to one thread at a time. One that is not started starts when it is first used."""

    def __init__(
        self,
        count: int,
        title: str,
        setup: Callable[[], object],
        patience_s: float,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """Each new process calls `setup` first. A call that shows no progress for `patience_s` has hung."""
        self.size = count
        self._workers = [Worker(title, setup, patience_s, environment or {}) for _ in range(count)]
        self._idle: LifoQueue[Worker] = LifoQueue()  # The last one used is the likeliest to have its caches filled.
        for worker in reversed(self._workers):
            self._idle.put(worker)

    def start(self, count: int | None = None) -> None:
        """Start all the workers, or the first `count` that will be lent, without waiting for them."""
        for worker in self._workers[:count]:
            worker.start()

    @contextmanager
    def borrow(self, timeout_s: float | None = None) -> Iterator["Worker"]:
        """Raises `queue.Empty` if every worker is still busy after `timeout_s`."""
        worker = self._idle.get(timeout=timeout_s)
        try:
            yield worker
        finally:
            self._idle.put(worker)

    def stop(self) -> None:
        """Kill the workers, from any thread. Calls in progress, and later ones, raise `Stopped`."""
        for worker in self._workers:
            worker.stop()

    def close(self) -> None:
        """Stop, and close the connections, once no other thread uses the pool."""
        self.stop()
        for worker in self._workers:
            worker.disconnect()


class Worker:
    """Runs one call at a time. It starts again after a crash, and dies with this process however that ends."""

    def __init__(
        self, title: str, setup: Callable[[], object], patience_s: float, environment: Mapping[str, str]
    ) -> None:
        self.title = title
        self.patience_s = patience_s
        self._setup = setup
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._lock = threading.Lock()

    def call[T](self, function: Callable[..., T], *args: object) -> T:
        """What `function(*args)` returns there."""
        (result,) = self.stream(_once, function, args)
        return result

    def stream[T](
        self, function: Callable[..., Iterable[T]], *args: object, report: Report = silent
    ) -> Generator[T, None, None]:
        """What `function(*args, report)` yields there. Its log messages and errors arrive here too."""
        self.start()
        finished = False
        try:
            self._await_start()
            self._send((function, args))
            while True:
                kind, value = self._receive()
                if kind == "item":
                    yield value
                elif kind == "progress":
                    report(*value)
                elif kind == "request":
                    self._send(value[0](*value[1]))
                elif kind == "log":
                    logging.getLogger(value[0]).log(value[1], "%s", value[2])
                else:
                    finished = True
                    if value is not None:
                        raise value
                    return
        finally:
            if not finished:
                self.interrupt()

    def interrupt(self) -> None:
        """End the call in progress, from any thread."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self.interrupt()

    def disconnect(self) -> None:
        if self._process and self._process.stdin:
            for handle in (self._replies, self._socket, self._process.stdin):
                handle.close()

    def start(self) -> None:
        """Start the process, unless it is running."""
        with self._lock:
            if self._stopped:
                raise Stopped
            if self._process and self._process.poll() is None:
                return
            self.disconnect()
            self._socket: socket.socket
            self._socket, theirs = socket.socketpair()
            self._replies: IO[bytes] = self._socket.makefile("rb")
            self._started = False
            # While another thread imports OpenCV, its folder is on the path, where it would shadow `typing`.
            folders = [folder for folder in sys.path if folder and not folder.endswith("/cv2")]
            with theirs:
                theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", str(theirs.fileno())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env={**os.environ, **self._environment, "PYTHONPATH": os.pathsep.join(folders)},
                    start_new_session=True,  # Ctrl-C is for the parent to handle.
                )
            self._send(self._setup)

    def _await_start(self) -> None:
        if not self._started:
            self._socket.settimeout(START_S)
            try:
                self._receive()
            except WorkerError as error:  # No call has been made yet, so none is to blame.
                raise LakeError(
                    f"Cannot start {self.title} ({error}). Check the installation and the memory."
                ) from error
            self._socket.settimeout(self.patience_s)
            self._started = True

    def _send(self, request: object) -> None:
        with suppress(OSError):  # The reply that never comes says what happened.
            self._socket.sendall(pickle.dumps(request, protocol=5))

    def _receive(self) -> tuple[str, Any]:
        try:
            return pickle.load(self._replies)
        except TimeoutError:
            raise WorkerHung(f"{self.title} hung: it made no progress in {self.patience_s:g} seconds") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            self.interrupt()
            assert self._process
            status = self._process.returncode
            if self._stopped:
                raise Stopped from None
            cause = (signal.strsignal(-status) or "a signal").lower() if status < 0 else f"exit status {status}"
            raise WorkerError(f"{self.title} crashed ({cause})") from None


def in_parent[T](function: Callable[..., T], *args: object) -> T:
    """What `function(*args)` returns in the main process, which may be this one. It holds what workers share.

    In a worker, only the thread that runs the call may use it. An error ends that call, and is raised to its caller.
    """
    if _parent is None:
        return function(*args)
    _parent.send("request", (function, args))
    return pickle.load(_parent.requests)


def unexpected(error: Exception) -> str:
    """One line on an error that nothing was written for."""
    return f"failed unexpectedly ({type(error).__name__}: {' '.join(str(error).split())[:200]})"


class _Replies(logging.Handler):
    """The worker's end of the connection."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self.requests, self._file = connection.makefile("rb"), connection.makefile("wb")
        self._reported_at = 0.0

    def send(self, kind: str, value: object = None) -> None:
        self.acquire()
        try:
            pickle.dump((kind, value), self._file, protocol=5)
            self._file.flush()
        except OSError:  # The parent is gone.
            os._exit(0)
        finally:
            self.release()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", (record.name, record.levelno, record.getMessage()))

    def report(self, step: str, done: float, total: float) -> None:
        if (now := time.monotonic()) > self._reported_at + PULSE_S:
            self._reported_at = now
            self.send("progress", (step, done, total))


def _die_with_parent() -> None:
    """Nothing is ever written to standard input, so reading it returns when the parent has ended."""
    os.read(0, 1)
    os._exit(0)


def _once(function: Callable[..., object], args: tuple[object, ...], report: Report) -> Iterator[Any]:
    yield function(*args)


def serve() -> None:
    """What a worker's process runs."""
    with suppress(ConnectionError, EOFError):  # The parent is gone.
        _answer_requests()


def _answer_requests() -> None:
    global _parent
    threading.Thread(target=_die_with_parent, daemon=True).start()
    _parent = replies = _Replies(socket.socket(fileno=int(sys.argv[1])))
    requests = replies.requests
    pickle.load(requests)()
    replies.send("started")
    logging.getLogger("lakeapp").addHandler(replies)
    logging.getLogger("lakeapp").setLevel(logging.INFO)
    while requests.peek(1):
        function, args = pickle.load(requests)
        failure = None
        try:
            for item in function(*args, replies.report):
                replies.send("item", item)
        except LakeError as error:
            failure = error
        except ImportError as error:
            failure = LakeError(f"The installation is incomplete ({error}). Install the package again.")
        except Exception as error:
            failure = WorkerError(unexpected(error))
        replies.send("end", failure)
