"""Files on S3. Keys, region and endpoint come from where AWS's own tools find them, so the lake never holds them."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from lakeapp.models.errors import LakeError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BLOCK_BYTES = 8 << 20


def checked_url(url: str) -> str:
    """The address without a closing slash. A refused one is not repeated, as it may hold a key."""
    if not re.fullmatch(r"s3://[a-z0-9][a-z0-9._-]*(/[^@?*#\[\]\s]*)?", url):
        raise LakeError(
            "An S3 address must look like s3://bucket/prefix. "
            "Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in ~/.aws."
        )
    return url.rstrip("/")


def filesystem() -> Any:
    """An fsspec file system for S3, which fetches only the bytes asked for."""
    try:
        import s3fs
    except ImportError as error:
        raise LakeError("S3 needs the s3fs package. Install it with `pip install s3fs`.") from error
    return s3fs.S3FileSystem(default_cache_type="none", use_listings_cache=False)


@contextmanager
def explained(url: str) -> Iterator[None]:
    """Turn a failure of S3 into one line. The library's own words are dropped, as they may quote a signed request."""
    try:
        yield
    except (FileNotFoundError, LakeError):
        raise
    except Exception as error:
        name = type(error).__name__
        if isinstance(error, PermissionError) or "Credential" in name or "Profile" in name:
            raise LakeError(f"S3 refused access to {url} ({name}). Check your AWS keys and their rights.") from None
        raise LakeError(
            f"Cannot reach {url} ({name}). Finished work is kept: run the command again once S3 answers."
        ) from None


class S3Folder:
    """A prefix in a bucket."""

    def __init__(self, url: str) -> None:
        self.root = url

    def read(self, name: str) -> IO[bytes]:
        """A local copy, so that an outage is never mistaken for a damaged file."""
        copy = tempfile.SpooledTemporaryFile(BLOCK_BYTES)  # noqa: SIM115
        with explained(self.root):
            filesystem().get_file(f"{self.root}/{name}", copy)
        copy.seek(0)
        return copy

    @contextmanager
    def write(self, name: str) -> Iterator[IO[bytes]]:
        """A new file, which is uploaded when the block ends."""
        with tempfile.NamedTemporaryFile() as file:
            yield file
            file.flush()
            with explained(self.root):
                filesystem().put_file(file.name, f"{self.root}/{name}")

    def replace(self, name: str, text: str) -> None:
        with explained(self.root):
            filesystem().pipe_file(f"{self.root}/{name}", text.encode())

    def delete(self, name: str) -> None:
        with explained(self.root):
            filesystem().rm_file(f"{self.root}/{name}")

    def names(self, folder: str) -> list[str]:
        with explained(self.root):
            return [f"{folder}/{key.rpartition('/')[2]}" for key in filesystem().find(f"{self.root}/{folder}")]

    def attach(self, db: DuckDBPyConnection) -> None:
        db.register_filesystem(filesystem())

    def holds_anything(self) -> bool:
        with explained(self.root):
            if not filesystem().exists(self.root.removeprefix("s3://").split("/")[0]):
                raise LakeError(f"The bucket of {self.root} does not exist, or your AWS keys may not see it.")
            return bool(filesystem().find(self.root, maxdepth=2))
