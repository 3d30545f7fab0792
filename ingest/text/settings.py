"""Settings of subtitles and keywords."""

from dataclasses import dataclass

from lakeapp.models.setting import setting


@dataclass(frozen=True)
class TextSettings:
    """Subtitles and keywords."""

    language: str = setting("en", "The subtitle language to prefer when a video has several.")
