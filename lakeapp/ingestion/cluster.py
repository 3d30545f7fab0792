"""Carry out ingest tasks on Ray. Each worker keeps one `LocalIngest` and writes Parquet; only the driver commits."""

import logging
import math
import os
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

from lakeapp.core.device import gpu_memory
from lakeapp.core.errors import LakeError
from lakeapp.core.progress import silent
from lakeapp.core.settings import Settings
from lakeapp.ingestion.fingerprints import decode_fingerprints, model_versions
from lakeapp.ingestion.local import LocalIngest, Progress
from lakeapp.ingestion.planning import Outcome, Task
from lakeapp.ingestion.worker_calls import decoder_pool
from lakeapp.store.staging import Staging  # Ray reads the annotations of what it runs.

CORES_PER_TASK = 2  # one decodes while the other analyses
GPU_BYTES_PER_TASK = 3 << 30  # CUDA itself, the networks and a batch, and Whisper in a process of its own
RETRIES = 3  # of a task whose worker died
QUEUED = 256  # tasks beyond those that run; an autoscaler sees only this much demand
CONNECT_S = 10
MOST_MESSAGES = 1000

Message = tuple[str, int, str]  # a logger's name, a level and a text


class Node(NamedTuple):
    cores: int
    gpus: int
    gpu_bytes: int  # of each; 0 if it has none that torch can use


class Shares(NamedTuple):
    """What each task gets, and how many tasks then fit in the cluster at once."""

    cores: int
    gpus: float
    slots: int


@contextmanager
def private_ray() -> Iterator[None]:
    """Within this block, a Ray cluster that is started stays on loopback and contacts nothing else."""
    # Without the second variable, Ray listens on this machine's public address.
    with patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"):
        ray = _import_ray()
        # Even with the dashboard and the usage statistics off, the API server asks cloud metadata addresses where it
        # is. No setting stops that, and ingest needs nothing from it, so it is not started.
        with (
            patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(ray._private.node.Node, "start_api_server"),
        ):
            yield


def run_on_ray(
    address: str, tasks: Mapping[int, Task], settings: Settings, staging: Staging, progress: Progress
) -> Iterator[tuple[int, Outcome]]:
    """Each task's number and outcome, as it finishes."""
    with _connected(address) as ray:
        cores, gpus, slots = shares(_nodes(ray, settings.models.device))
        remote = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(_work)
        waiting = iter(tasks.items())
        running: dict[Any, int] = {}
        try:
            while True:
                for number, task in islice(waiting, slots + QUEUED - len(running)):
                    running[remote.remote(task, settings, staging, cores)] = number
                if not running:
                    return
                for finished in ray.wait(list(running), timeout=1)[0]:
                    number = running.pop(finished)
                    progress(number, 1)
                    yield number, _collect(ray, finished, tasks[number])
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


def _import_ray() -> Any:
    try:
        import ray._private.node
    except ImportError as error:
        raise LakeError("--ray needs the ray package. Install it with `pip install ray`.") from error
    return ray


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """A session that the caller has opened is used as it is, and left open."""
    with ExitStack() as stack:
        stack.enter_context(
            private_ray() if address == "local" else patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0")
        )
        ray = _import_ray()
        if not ray.is_initialized():
            _require_listening(address)
            own = {"include_dashboard": False} if address == "local" else {}
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
            except (OSError, ValueError, RuntimeError) as error:
                raise _unusable(address, error) from error
            stack.callback(ray.shutdown)
        yield ray


def _require_listening(address: str) -> None:
    """Ray itself would go on trying a mistyped address for many minutes."""
    if address in ("local", "auto"):
        return
    try:
        where = urlsplit(f"//{address}")
        if not (where.hostname and where.port):
            raise ValueError("it has no port")
        socket.create_connection((where.hostname, where.port), CONNECT_S).close()
    except (OSError, ValueError) as error:
        raise _unusable(address, error) from error


def _unusable(address: str, error: Exception) -> LakeError:
    cause = str(error).strip().partition("\n")[0]
    return LakeError(f"Cannot use Ray at {address} ({cause}). Give a running head's HOST:PORT, or local.")


def shares(nodes: Sequence[Node]) -> Shares:
    """No GPU gets more tasks than its memory holds. Cores that this leaves idle are shared out among the tasks."""
    with_gpus = [node for node in nodes if node.gpu_bytes]
    if not with_gpus:
        cores = min([CORES_PER_TASK, *(node.cores for node in nodes)])
        return Shares(cores, 0, sum(node.cores // cores for node in nodes))
    per_gpu = max(1, min(node.gpu_bytes for node in with_gpus) // GPU_BYTES_PER_TASK)
    cores = min(min(node.cores, max(CORES_PER_TASK, node.cores // (node.gpus * per_gpu))) for node in with_gpus)
    # Ray fills one GPU before the next, so a smaller share than the cores call for would leave some GPUs idle.
    per_gpu = min(per_gpu, max(math.ceil(node.cores // cores / node.gpus) for node in with_gpus))
    slots = sum(min(node.cores // cores, node.gpus * per_gpu) for node in with_gpus)
    # Ray counts in ten-thousandths, and rounding up would leave a slot empty.
    return Shares(cores, 10_000 // per_gpu / 10_000, slots)


def _nodes(ray: Any, device: str) -> list[Node]:
    """Ray does not know a GPU's memory, so each node is asked, in a process that ends and frees its GPU again."""
    measure = ray.remote(num_cpus=0, num_gpus=0.001, max_calls=1)(gpu_memory)
    asked = []
    for node in ray.nodes():
        cores, gpus = (int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU"))
        if node["Alive"] and cores:
            there = measure.options(label_selector={"ray.io/node-id": node["NodeID"]})
            asked.append((cores, gpus, there.remote(device) if gpus and device != "cpu" else None))
    with _plain_errors(ray):
        return [Node(cores, gpus, ray.get(answer) if answer else 0) for cores, gpus, answer in asked]


@contextmanager
def _plain_errors(ray: Any) -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        if isinstance(cause, LakeError):
            raise cause from None
        last_line = str(cause).strip().rpartition("\n")[2]
        raise LakeError(f"Ray failed ({last_line}). Every node needs this package, in the driver's version.") from error


def _collect(ray: Any, finished: Any, task: Task) -> Outcome:
    with _plain_errors(ray):
        try:
            outcome, messages = ray.get(finished)
        except ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError:
            return Outcome.refusal(task, f"its Ray worker died each of {RETRIES + 1} times, perhaps for lack of memory")
    for name, level, text in messages:
        logging.getLogger(name).log(level, "%s", text)
    return outcome


def _work(task: Task, settings: Settings, staging: Staging, cores: int) -> tuple[Outcome, list[Message]]:
    """What runs on a worker. Its messages go back with the outcome, to be shown where the user is."""
    if not (staging.folder.root.startswith("s3://") or staging.lake.is_dir()):
        raise LakeError(f"A Ray node cannot see {staging.lake}. Put the lake on a shared disk, or its data on S3.")
    if task.redo and decode_fingerprints(settings, model_versions(settings)) != task.fingerprints:
        raise LakeError("A Ray node has another version of this package or of a model than the driver has.")
    log, kept = logging.getLogger("lakeapp"), BufferingHandler(MOST_MESSAGES)
    log.setLevel(logging.INFO)
    log.addHandler(kept)
    try:
        ((_, outcome),) = _local_ingest(settings, cores).run({0: task}, staging, lambda *_: None, silent)
    finally:
        log.removeHandler(kept)
    return outcome, [(record.name, record.levelno, record.getMessage()) for record in kept.buffer]


@cache
def _local_ingest(settings: Settings, cores: int) -> LocalIngest:
    """It lives as long as the worker, so the models are loaded once."""
    return LocalIngest(settings, cores, 1, decoder_pool(1))
