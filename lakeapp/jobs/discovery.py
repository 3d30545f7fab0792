"""Find the videos under some paths, with the files that describe them. It lists each folder once and opens no file."""

import os
import stat
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lakeapp.ingest.sources import why_unreadable
from lakeapp.ingest.text.sidecars import OTHER_SUFFIXES, TEXT_SUFFIXES, match_sidecars, tag_lists
from lakeapp.models.errors import LakeError, UnreadableFile
from lakeapp.store.records import Source

VIDEO_SUFFIXES = (
    ".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".h264", ".264", ".h265", ".265", ".hevc",
    ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts", ".vob", ".vro", ".webm", ".wmv", ".wtv", ".y4m",
)  # fmt: skip
# A file that is named outright is tried whatever its suffix, unless `lake ingest *` would have swept it up.
COMPANION_SUFFIXES = (
    *TEXT_SUFFIXES, *OTHER_SUFFIXES, ".crdownload", ".csv", ".description", ".idx", ".jpeg", ".jpg", ".json", ".lrv",
    ".md", ".nfo", ".part", ".png", ".thm", ".toml", ".tsv", ".txt", ".webp", ".xml", ".xmp", ".ytdl",
)  # fmt: skip
CLUTTER_PREFIXES = ("._", ".trashed-", ".pending-")  # macOS's metadata; Android's deleted and unfinished files
SYSTEM_FOLDERS = {"$recycle.bin", "#recycle", "@eadir", "__macosx", "lost+found", "system volume information"}


class Found(NamedTuple):
    """A video file and the files beside it."""

    source: Source
    subtitles: tuple[Source, ...]
    info: Source | None
    tag_lists: tuple[Source, ...]  # of its folder and those above it, as far as the search began


@dataclass
class Discovery:
    roots: list[str]
    videos: dict[str, Found] = field(default_factory=dict)  # by path; a folder's own files come before links' files
    neighbours: list[str] = field(default_factory=list)  # videos beside a named one, which a tag list may also name
    refused: dict[str, str] = field(default_factory=dict)


class _Listing(NamedTuple):
    files: list[str]
    folders: list[str]
    links: list[str]  # to folders


def discover(paths: Iterable[str | os.PathLike[str]]) -> Discovery:
    found = Discovery([absolute(path) for path in paths])
    folders = []
    named: dict[str, list[str]] = {}
    for root in found.roots:
        if _is_folder(root):
            folders.append(root)
        elif not root.lower().endswith(COMPANION_SUFFIXES):
            folder, _, name = root.rpartition("/")
            named.setdefault(folder or "/", []).append(name)
    _walk(found, sorted(folders))
    for folder, names in named.items():
        try:
            listing = _list(folder)
        except OSError:  # One may be allowed to read a file and not its folder.
            listing = _Listing(names, [], [])
        _collect(found, folder, listing, (), [name for name in names if not name.startswith("._")])
    return found


def absolute(path: str | os.PathLike[str]) -> str:
    """Links are kept as they are, because a link's own name is the one that its subtitles share."""
    whole = Path(path).expanduser().absolute()
    return str(whole.parent.resolve() / whole.name if ".." in whole.parts[:-1] else os.path.normpath(whole))


def look_at(path: str) -> Source:
    """A file's size and time as they are now."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib would double the time of an ingest that has nothing to do)
    except OSError as error:
        broken = Path(path).is_symlink() if not isinstance(error, PermissionError) else False
        raise UnreadableFile("a link that leads to no file" if broken else why_unreadable(error)) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableFile("not an ordinary file, but a pipe, a device or a folder")
    return Source(path, status.st_size, status.st_mtime_ns)


def is_unchanged(source: Source) -> bool:
    try:
        return look_at(source.path) == source
    except UnreadableFile:
        return False


def _is_folder(root: str) -> bool:
    try:
        return stat.S_ISDIR(Path(root).stat().st_mode)
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not Path(root).is_symlink():
            raise LakeError(f"There is no file or folder {root}. Check its name.") from error
        return False  # It is refused like any other file that cannot be read.


def _walk(found: Discovery, roots: list[str]) -> None:
    """Follow links to folders last, and enter no folder twice, so that loops end and real paths win."""
    waiting: deque[tuple[str, tuple[Source, ...]]] = deque((root, ()) for root in roots)
    entered = set()
    while waiting:
        folder, lists = waiting.popleft()
        try:
            status = Path(folder).stat()
            if (identity := (status.st_dev, status.st_ino or folder)) in entered:
                continue
            entered.add(identity)
            listing = _list(folder)
        except OSError as error:
            found.refused[folder] = f"a folder that {why_unreadable(error)}"
            continue
        lists = _collect(found, folder, listing, lists)
        waiting.extendleft((_join(folder, name), lists) for name in reversed(listing.folders) if _is_wanted(name))
        waiting.extend((_join(folder, name), lists) for name in listing.links if _is_wanted(name))


def _list(folder: str) -> _Listing:
    listing = _Listing([], [], [])
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.is_symlink():
                (listing.links if os.path.isdir(entry) else listing.files).append(entry.name)  # noqa: PTH112
            else:
                (listing.folders if entry.is_dir() else listing.files).append(entry.name)
    return listing


def _collect(
    found: Discovery, folder: str, listing: _Listing, lists: tuple[Source, ...], only: list[str] | None = None
) -> tuple[Source, ...]:
    """Add a folder's videos, or `only` some of its files. Returns the tag lists that hold in it."""

    def sources(paths: Iterable[str]) -> tuple[Source, ...]:
        seen = []
        for path in paths:
            try:
                seen.append(look_at(path))
            except UnreadableFile as error:
                found.refused[path] = str(error)
        return tuple(seen)

    videos = [n for n in listing.files if n.lower().endswith(VIDEO_SUFFIXES) and not n.startswith(CLUTTER_PREFIXES)]
    lists += sources(map(str, tag_lists(Path(folder), listing.files)))
    names = [*listing.files, *listing.folders, *listing.links]
    sidecars = match_sidecars(Path(folder), names, dict.fromkeys(videos + (only or [])))
    if only is not None:
        found.neighbours += (_join(folder, name) for name in videos)
    for name in videos if only is None else only:
        own = sidecars[name]
        for source in sources([_join(folder, name)]):
            info = sources([str(own.info)] if own.info else [])
            found.videos.setdefault(
                source.path, Found(source, sources(map(str, own.subtitles)), next(iter(info), None), lists)
            )
    return lists


def _is_wanted(folder_name: str) -> bool:
    hidden = folder_name.startswith(".") and not folder_name.startswith("..")
    return not hidden and folder_name.lower() not in SYSTEM_FOLDERS


def _join(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}"
