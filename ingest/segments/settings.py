"""Settings of the spatiotemporal segmentation."""

from dataclasses import dataclass

from lakeapp.models.setting import setting


@dataclass(frozen=True)
class SegmentationSettings:
    """Spatiotemporal segments."""

    method: str = setting(
        "graph", "Segments from the graph hierarchy, or the cuboid baseline.", choices=("graph", "cuboids")
    )
