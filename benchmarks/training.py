"""The CPU time of `lake train` as a whole process: after an added video or a correction, and with more tags.

    python -m benchmarks.training LAKE [--learner em] [--tags 50 4605]

The lake's videos must still be where they were ingested from. It works on a copy. The added tags are on random videos:
first the names of objects, then words of English, the nth of them on about a fifth of the videos over the root of n.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from wordfreq import top_n_list

from benchmarks.processes import LAKE, run
from lakeapp import Lake
from lakeapp.models.pretrained.prior import OBJECTS


def train_s(lake: Lake, learner: str | None) -> float:
    return round(run(LAKE, "train", *[learner] * bool(learner), "--lake", lake.path).cpu_s, 1)


def tag_sheet(paths: list[str], count: int) -> pl.DataFrame:
    random = np.random.default_rng(1)
    words = random.permutation([word for word in top_n_list("en", 40_000)[1000:] if word.isalpha()]).tolist()
    rows = [
        (path, word)
        for rank, word in enumerate([*OBJECTS, *words][:count], 1)
        for path in random.choice(paths, max(int(len(paths) / 5 / rank**0.5), 1), replace=False).tolist()
    ]
    return pl.DataFrame(rows, ["file", "tags"], orient="row").group_by("file").agg(pl.col("tags").str.join(";"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lake", type=Path)
    parser.add_argument("--learner")
    parser.add_argument("--tags", type=int, nargs="*", default=[50, 4605])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lake = Lake(shutil.copytree(given.lake, Path(scratch, "lake")))
        paths = lake.sql("SELECT path FROM videos ORDER BY path")["path"].to_list()
        own = lake.sql("SELECT count(DISTINCT label) FROM tags").item()
        lake.remove(last := lake.sql("SELECT max(path) FROM videos SEMI JOIN tags USING (video_id)").item())
        figures = {f"{own} tags": train_s(lake, given.learner)}
        lake.ingest(last)
        figures["one added video"] = train_s(lake, given.learner)
        lake.correct("reject", track=lake.sql("SELECT arg_min(track_id, score) FROM tracks WHERE score >= 0.5").item())
        figures["one correction"] = train_s(lake, given.learner)
        for count in given.tags:
            tag_sheet(paths, count - own).write_csv(sheet := Path(scratch, "more.csv"))
            lake.ingest(*paths, tags=sheet)
            figures[f"{lake.sql('SELECT count(DISTINCT label) FROM tags').item()} tags"] = train_s(lake, given.learner)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
