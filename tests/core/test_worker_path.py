"""A worker starts from its parent's `sys.path`."""

from pathlib import Path

import cv2

from lakeapp.core.workers import Worker


def test_a_worker_starts_while_another_thread_imports_opencv(monkeypatch):
    monkeypatch.syspath_prepend(Path(cv2.__file__).parent)
    worker = Worker("a test's worker", dict, 30, {})
    try:
        assert worker.call(abs, -2) == 2
    finally:
        worker.stop()
