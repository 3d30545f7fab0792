"""The same two timings for every side."""

import time
from collections.abc import Callable


def timed(load: Callable[[], object], count: Callable[[], dict]) -> dict:
    start = time.perf_counter()
    load()
    loaded = time.perf_counter()
    return count() | {"load_s": loaded - start, "query_s": time.perf_counter() - loaded}
