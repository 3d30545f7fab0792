"""Commands that take results out of the lake: export, render and eval."""

import argparse
import logging
from typing import Any

from lakeapp.cli.command import Commands, add_command
from lakeapp.lake import Lake

log = logging.getLogger(__name__)


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "export", export, rows=True)
    parser.add_argument("layout", choices=("coco", "yolo", "mot", "ytvis", "davis"))
    parser.add_argument("folder", metavar="DIR")
    _add_selection(parser)
    parser.add_argument(
        "--val-share", type=float, default=0.2, metavar="SHARE", help="share kept for validation (default: 0.2)"
    )

    parser = add_command(commands, "render", render)
    parser.add_argument("file", metavar="FILE", help="a .png or .jpg for a contact sheet, an .mp4 for a video")
    _add_selection(parser)

    parser = add_command(commands, "eval", evaluate, rows=True)
    parser.add_argument("truth", metavar="TRUTH", help="WLD, YouTube-VIS or COCO JSON, or a folder of them or of PNGs")
    parser.add_argument("--predicted", action="store_true", help="measure what `lake predict` found")
    parser.add_argument("--plots", metavar="DIR", help="where to draw the plots (default: plots/ in the lake)")


def _add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", action="append", default=[], help="only this label; repeat it for more")
    parser.add_argument(
        "--min-score", type=float, metavar="SCORE", help="default: 0.5, unless --sql returns tracks or scores"
    )
    parser.add_argument("--sql", metavar="QUERY", help="only the tracks, tracklets, videos or frames that it returns")
    parser.add_argument("--iteration", type=int, metavar="N", help="the EM's iteration (default: the last)")
    parser.add_argument("--predicted", action="store_true", help="use what `lake predict` found")


def _selection(args: argparse.Namespace) -> dict[str, Any]:
    return {"labels": args.label} | {key: getattr(args, key) for key in ("min_score", "sql", "iteration", "predicted")}


def export(args: argparse.Namespace) -> None:
    """Write a training set, with pictures, boxes and masks."""
    from lakeapp.cli.output import print_rows

    counts = Lake(args.lake).export(args.layout, args.folder, val_share=args.val_share, **_selection(args))
    print_rows(counts, args.format)


def render(args: argparse.Namespace) -> None:
    """Draw boxes and masks as a contact sheet or an overlay video."""
    log.info("Wrote %s.", Lake(args.lake).render(args.file, **_selection(args)))


def evaluate(args: argparse.Namespace) -> None:
    """Measure the results against ground truth, as the two papers do."""
    from lakeapp.cli.output import print_rows
    from lakeapp.evaluation.summary import summaries

    metrics = Lake(args.lake).eval(args.truth, predicted=args.predicted, plots=args.plots)
    for table in summaries(metrics) if args.format == "table" else [metrics]:
        print_rows(table, args.format)
