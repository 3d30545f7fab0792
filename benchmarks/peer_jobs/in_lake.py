"""The benchmark's boxes in a lake, stored as ingest and training store them: a commit for each video, labels apart."""

import polars as pl
from stopwatch import timed

from lakeapp import Lake
from lakeapp.store.records import Source, Video
from lakeapp.store.store import Store

QUERY = "SELECT label, count(*) FROM proposals JOIN labels USING (tracklet_id) WHERE objectness > 0.5 GROUP BY label"


def load(file: str, name: str) -> None:
    boxes, store = pl.read_parquet(file), Store.create(Lake(name).path)
    with store.staging() as staging:
        proposals = boxes.drop("label").rename({"score": "objectness"})
        for (video_id,), own in proposals.partition_by("video_id", as_dict=True).items():
            files = staging.write([("proposals", own.to_arrow())])
            video = Video(video_id, str(video_id), 1, 640, 360, 25, 100, 4)
            store.publish_video(video, Source(f"/footage/{video_id}.mp4", 1, 1), {"pictures": "benchmark"}, files)
    labels = boxes.select("video_id", "tracklet_id", "label", iteration=0).unique()
    with store.snapshot() as snapshot:
        store.publish_run(snapshot, "em", [("labels", labels.to_arrow())], settings={}, models={})


def load_and_count(file: str, name: str) -> dict:
    return timed(lambda: load(file, name), lambda: count(name))


def count(name: str) -> dict:
    return {"counts": dict(Lake(name).sql(QUERY).rows())}
