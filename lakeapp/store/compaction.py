"""Packs small files together, and rewrites those that hold hidden rows."""

import io
import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from lakeapp import sql
from lakeapp.core.cores import usable_cores
from lakeapp.core.errors import LakeError
from lakeapp.store import catalog
from lakeapp.store.base import BaseStore
from lakeapp.store.commit import AMONG
from lakeapp.store.locks import locked
from lakeapp.store.snapshot import open_snapshot
from lakeapp.store.sweep import sweep
from lakeapp.store.writing import open_commit, open_writer

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)

# A pack is put together in memory, and is rewritten whole when one of its videos is removed.
PACK_BYTES = 64 << 20
# Files are packed when this many hold about as many videos, so a row is rewritten once for each such factor of growth.
FAN_IN = 16
MOST_AT_ONCE = 8  # packs


class _File(NamedTuple):
    file_id: int
    path: str
    table: str
    run_id: int | None
    videos: int
    bytes: int
    checksum: str
    hidden_videos: list[int]


def tidy(store: BaseStore) -> None:
    """The compaction that follows a commit. It gives way to another that is running, and never fails its caller."""
    try:
        with locked(store.lock("compaction"), wait=False) as free:
            while free and (packs := _ripe_packs(_files(store))):
                _rewrite(store, packs)
        sweep(store, orphans=False)
    except (LakeError, OSError) as error:
        log.warning("Small files were left unpacked: %s", error)


def compact(store: BaseStore, *, small_files: bool = True) -> None:
    """Rewrite every file with hidden rows and, with `small_files`, pack all that can be packed."""
    store.require_writable()
    with locked(store.lock("compaction")):
        files = _files(store)
        tables: dict[str, list[_File]] = defaultdict(list)
        for file in files:
            if small_files and _packable(file):
                tables[file.table].append(file)
        packs = [pack for group in tables.values() for pack in _split(group, _bytes) if len(pack) > 1]
        packed = {file.file_id for pack in packs for file in pack}
        packs += [[file] for file in files if file.hidden_videos and file.file_id not in packed]
        for batch in _split(packs, lambda pack: sum(file.bytes for file in pack)):
            _rewrite(store, batch)
            # At once, so that a nearly full disk needs room for only one pack.
            sweep(store, grace_s=0, orphans=False)


def _files(store: BaseStore) -> list[_File]:
    with catalog.transaction(store.path) as reading:
        return [_File(*row, json.loads(hidden)) for *row, hidden in reading.execute(sql.query("store/files"))]  # type: ignore[call-arg]


def _packable(file: _File) -> bool:
    return file.run_id is None and file.videos > 0 and file.bytes < PACK_BYTES // 2


def _ripe_packs(files: list[_File]) -> list[list[_File]]:
    tiers: dict[tuple[str, int], list[_File]] = defaultdict(list)
    for file in files:
        # To rewrite larger files would hold an ingest up for little gain.
        if _packable(file) and file.bytes < PACK_BYTES // FAN_IN:
            tiers[file.table, (file.videos.bit_length() - 1) // (FAN_IN.bit_length() - 1)].append(file)
    packs = [pack for tier in tiers.values() if len(tier) >= FAN_IN for pack in _split(tier, _bytes) if len(pack) > 1]
    return packs or [[file] for file in files if len(file.hidden_videos) * 2 >= file.videos > 0]


def _bytes(file: _File) -> int:
    return file.bytes


def _split[T](items: list[T], bytes_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Runs of items, each about as large as a pack."""
    run: list[T] = []
    size = 0
    for item in items:
        if run and size + bytes_of(item) > PACK_BYTES:
            yield run
            run, size = [], 0
        run.append(item)
        size += bytes_of(item)
    if run:
        yield run


def _rewrite(store: BaseStore, packs: list[list[_File]]) -> None:
    """Swap each list of files for one that has the same visible rows, in one commit."""
    with open_snapshot(store) as snapshot, open_writer(store) as staging:
        pinned = {file.path for files in snapshot.listing.files.values() for file in files}
        packs = [pack for pack in packs if all(file.path in pinned for file in pack)]
        # An ingest on many cores would wait for one. On few, a second pack in memory gains little.
        with ThreadPoolExecutor(min(-(-usable_cores() // 2), MOST_AT_ONCE)) as pool:
            written = list(pool.map(lambda pack: staging.write([(pack[0].table, _visible_rows(store, pack))]), packs))
        with open_commit(store) as commit:
            for pack, (packed,) in zip(packs, written, strict=True):
                paths = json.dumps([file.path for file in pack])
                # Another writer may have hidden parts, or retired whole files, since they were read.
                shown = commit.column(
                    f"SELECT video_id FROM files JOIN parts USING (file_id) WHERE path {AMONG} AND NOT hidden", paths
                )
                commit.retire(f"path {AMONG}", paths)
                if shown:
                    file_id = commit.add_file(packed, run_id=pack[0].run_id)
                    hide = f"UPDATE parts SET hidden = 1 WHERE file_id = ? AND video_id NOT {AMONG}"
                    commit.catalog.execute(hide, (file_id, json.dumps(shown)))


def _visible_rows(store: BaseStore, pack: list[_File]) -> pa.Table:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from lakeapp.store.staging import arrow_schema, checksum, conform

    table = pack[0].table
    slices = []
    for file in pack:
        with store.folder.read(file.path) as opened:
            data = opened.read()
        # Packing would give damaged rows a sound checksum.
        if checksum(io.BytesIO(data)) != file.checksum:
            raise LakeError(f"{file.path} in {store.folder.root} is damaged. Run `lake check`.")
        parquet, hidden = pq.ParquetFile(pa.BufferReader(data)), set(file.hidden_videos)
        # Reading vectors takes several times their size for a moment, and each thread would keep what it took.
        for group in range(parquet.num_row_groups):
            rows = conform(table, parquet.read_row_group(group, use_threads=False))
            runs = pc.run_end_encode(rows["video_id"].combine_chunks())
            spans = zip(runs.values.to_pylist(), pairwise([0, *runs.run_ends.to_pylist()]), strict=True)
            slices += [(video_id, rows[start:end]) for video_id, (start, end) in spans if video_id not in hidden]
    # In order of video, so that a query for one video skips the other row groups. Sorting slices copies no row.
    return pa.concat_tables(
        [arrow_schema(table).empty_table(), *(rows for _, rows in sorted(slices, key=itemgetter(0)))]
    )
