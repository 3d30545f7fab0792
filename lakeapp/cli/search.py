"""`lake search`."""

import argparse

from lakeapp.cli.command import Commands, add_command


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "search", search, rows=True, device=True)
    parser.add_argument("text", nargs="*", metavar="TEXT", help="words that describe what to find")
    parser.add_argument("--tracklet", type=int, metavar="ID", help="find what looks like this tracklet")
    parser.add_argument("--picture", metavar="FILE", help="find what looks like this picture")
    parser.add_argument("--among", choices=("tracklets", "frames", "segments"), default="tracklets")
    parser.add_argument("--where", metavar="SQL", help="a condition that hits must meet, such as \"name = 'safari'\"")
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="the number of hits (default: 10)")
    parser.add_argument("--sql", metavar="QUERY", help="print the rows of this query, which can join the table hits")


def search(args: argparse.Namespace) -> None:
    """Find tracklets, frames or segments by text, by tracklet or by picture."""
    from lakeapp.cli.output import print_rows
    from lakeapp.lake import Lake

    options = {
        name: getattr(args, name) for name in ("tracklet", "picture", "among", "where", "limit", "sql", "device")
    }
    print_rows(Lake(args.lake).search(" ".join(args.text) or None, **options), args.format)
