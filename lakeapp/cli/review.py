import argparse
import re

from lakeapp.cli.command import Commands, add_command


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "serve", serve)
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes any free one")
    parser.add_argument("--host", default="127.0.0.1", help="any address but loopback needs a token in LAKE_TOKEN")

    parser = add_command(commands, "correct", correct)
    parser.add_argument("verdict", choices=("accept", "reject", "rename"))
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--track", type=int, metavar="ID", help="a track_id, or the tracklet_id of one tracklet")
    target.add_argument("--cluster", type=int, metavar="ID", help="a category_id: every tracklet of that cluster")
    target.add_argument("--masks", metavar="LABEL", help="the masks of this label in one video")
    parser.add_argument("--video", help="with --masks: the video's name, id or path")
    parser.add_argument("--frames", type=_frames, metavar="FIRST-LAST", help="with --masks: only these frames")
    parser.add_argument("--label", help="with rename: the new name")

    parser = add_command(commands, "undo", undo)
    parser.add_argument("correction", type=int, nargs="?", metavar="ID", help="default: the latest")


def serve(args: argparse.Namespace) -> None:
    """Serve the viewer and the query API."""
    from lakeapp.lake import Lake

    Lake(args.lake).serve(args.port, host=args.host)


def correct(args: argparse.Namespace) -> None:
    """Accept, reject or rename a track, a cluster or masks."""
    from lakeapp.lake import Lake

    options = {name: getattr(args, name) for name in ("track", "cluster", "masks", "video", "frames", "label")}
    number = Lake(args.lake).correct(args.verdict, **options)
    print(f"Stored correction {number}. `lake undo {number}` takes it back.")


def undo(args: argparse.Namespace) -> None:
    """Take back a correction."""
    from lakeapp.lake import Lake

    print(f"Undid correction {Lake(args.lake).undo(args.correction)}.")


def _frames(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
    if not found:
        raise argparse.ArgumentTypeError("give one frame or a range, as in 120-360")
    return int(found[1]), int(found[2] or found[1])
