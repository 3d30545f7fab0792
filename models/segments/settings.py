"""Settings of the segment learner."""

from dataclasses import dataclass

from lakeapp.models.setting import setting


@dataclass(frozen=True)
class MaskSettings:
    """`lake train segments`: turns tags into masks."""

    learner: str = setting("svm", "The segment classifier.", choices=("svm", "ovo", "milboost"))
    refine: str = setting("graphcut", "How seed segments become masks.", choices=("none", "graphcut", "sam"))
    prior: bool = setting(True, "Use the image-text model for rare tags and to tell which tags are objects.")
    seed: int = setting(0, "The same seed on the same lake gives the same rows.", low=0)
