import argparse

from lakeapp.cli.command import Commands, add_command


def add_commands(commands: Commands) -> None:
    add_command(commands, "sql", sql, rows=True).add_argument("query", metavar="QUERY")


def sql(args: argparse.Namespace) -> None:
    """Run a query on the lake's tables."""
    from lakeapp.cli.output import print_rows
    from lakeapp.lake import Lake

    print_rows(Lake(args.lake).sql(args.query), args.format)
