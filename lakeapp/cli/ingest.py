"""`lake ingest`."""

import argparse
import sys

from lakeapp.cli.command import Commands, add_command
from lakeapp.lake import Lake


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "ingest", ingest, device=True)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a video, a folder, or an s3:// address of either")
    parser.add_argument("--tags", metavar="FILE", help="a CSV with the columns file and tags")
    parser.add_argument("--transcribe", action="store_true", help="transcribe the videos that have no subtitles")
    parser.add_argument("--ray", metavar="ADDRESS", help="work on a Ray cluster: its address, or local")


def ingest(args: argparse.Namespace) -> int:
    """Add videos, with the subtitles and tags beside them. Makes the lake if need be."""
    options = {name: getattr(args, name) for name in ("tags", "transcribe", "device", "ray")}
    report = Lake(args.lake).ingest(*args.paths, **options)
    print(report, file=sys.stderr)
    return 1 if report.failures else 0
