"""Read source files, on a disk or on S3, and know them by their content."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from lakeapp.models.errors import UnreadableFile

ID_LIMIT = 1 << 53  # JavaScript rounds larger numbers
BLOCK_BYTES = 1 << 20


class Content(NamedTuple):
    """The SHA-256 of a file, and of as much of its beginning as was asked for."""

    whole: str
    beginning: str


@contextmanager
def open_source(path: str) -> Iterator[IO[bytes]]:
    """The file's bytes. Failing to read them, now or within the block, refuses the file."""
    try:
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise UnreadableFile(why_unreadable(error)) from error


def why_unreadable(error: OSError) -> str:
    advice = "; check its permissions" if isinstance(error, PermissionError) else ""
    return f"cannot be read: {(error.strerror or str(error)).lower()}{advice}"


def read_content(path: str, beginning_bytes: int = 0, on_read: Callable[[int], object] = int) -> Content:
    """Every byte counts: a download that fills its gaps keeps its size, its start and its end."""
    digest, beginning, done = hashlib.sha256(), "", 0
    with open_source(path) as file:
        while block := file.read(min(BLOCK_BYTES, beginning_bytes - done) if done < beginning_bytes else BLOCK_BYTES):
            digest.update(block)
            done += len(block)
            on_read(len(block))
            if done == beginning_bytes:
                beginning = digest.hexdigest()
    return Content(digest.hexdigest(), beginning)


def video_id_of(content: str) -> int:
    return int(content, 16) % ID_LIMIT


def holds_video(path: str, video_id: int) -> bool:
    """Whether the file at `path` is still this video. Camera cards reuse names."""
    try:
        return (path.startswith("s3://") or Path(path).is_file()) and video_id_of(read_content(path).whole) == video_id
    except UnreadableFile:
        return False
