"""Makes an empty lake."""

from pathlib import Path

from lakeapp.models.errors import LakeError
from lakeapp.store import catalog, manifest
from lakeapp.store.folder import LocalFolder
from lakeapp.store.locks import locked

OWN_NAMES = ("data", "indexes", manifest.MANIFEST, manifest.VIEWS)


def create(path: Path, settings_toml: str | None, data_url: str | None) -> None:
    """The catalog comes last, so a lake that has one is whole."""
    taken = [name for name in OWN_NAMES if (path / name).exists()]
    if taken and not (path / catalog.FILE_NAME).exists():
        raise LakeError(
            f"{path} holds {taken[0]} but no {catalog.FILE_NAME}. If it was a lake, restore its catalog; "
            "otherwise name a new folder with --lake."
        )
    with catalog.explained(path):
        try:
            (path / "locks").mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise LakeError(f"Cannot make a lake in {path}: {error.strerror}. Name another with --lake.") from error
        with locked(path / "locks" / "commit"):
            if (path / catalog.FILE_NAME).exists():
                return
            if settings_toml is not None and not (path / "lake.toml").exists():
                LocalFolder(path).replace("lake.toml", settings_toml)
            catalog.create(path, data_url)
