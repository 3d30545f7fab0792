"""Settings of subtitles and keywords."""

from dataclasses import dataclass

from lakeapp.models.setting import setting

NARRATION_VERSION = 2  # Part of the stage's fingerprint: raise it when the same subtitles would give other rows.


@dataclass(frozen=True)
class TextSettings:
    """Subtitles and keywords."""

    language: str = setting("en", "The subtitle language to prefer when a video has several.")
