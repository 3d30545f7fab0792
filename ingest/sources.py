"""Read source files, on a disk or on S3, and know them by their content."""

import os
from typing import BinaryIO

from lakeapp.models.errors import UnreadableFile


def open_source(path: str) -> BinaryIO:
    try:
        return open(os.fspath(path), "rb")  # noqa: PTH123
    except OSError as error:
        raise UnreadableFile(f"cannot be read: {error.strerror}") from error
