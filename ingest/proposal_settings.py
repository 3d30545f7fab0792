"""Settings of proposals and tracklets."""

from dataclasses import dataclass

from lakeapp.models.setting import setting


@dataclass(frozen=True)
class ProposalSettings:
    """Boxes around objects, and the tracklets that link them."""

    most_per_frame: int = setting(5, "The most boxes in one frame.", low=1, high=50)
