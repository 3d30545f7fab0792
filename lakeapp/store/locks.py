"""Locks on files in the lake's `locks` folder. The kernel lets go of them when a process dies, however it dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Hold the lock, and yield whether that worked, which it always does with `wait`."""
    while True:
        descriptor = os.open(path, os.O_CREAT | (os.O_RDONLY if shared else os.O_RDWR), 0o666)
        try:
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                yield False
                return
            # `in_use` may have deleted the file between our opening and locking it.
            if os.fstat(descriptor).st_nlink:
                try:
                    yield True
                finally:
                    # Closing alone would leave the lock with any child that was forked meanwhile.
                    fcntl.flock(descriptor, fcntl.LOCK_UN)
                return
        finally:
            os.close(descriptor)


def in_use(path: Path) -> bool:
    """Whether someone holds the lock. If nobody does, its file is deleted."""
    with locked(path, wait=False) as free:
        if free:
            path.unlink()
        return not free
