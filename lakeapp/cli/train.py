"""`lake train` and `lake predict`."""

import argparse

from lakeapp.cli.command import Commands, add_command

SHOWN = ("run_id", "parent_run_id", "learner", "kind", "status", "seed")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "train", train, rows=True, device=True)
    parser.add_argument(
        "stage",
        nargs="?",
        choices=("em", "segments"),
        help="em learns labels from narration, and segments masks from tags (default: whatever the lake has data for)",
    )
    parser.add_argument("--iterations", type=int, metavar="N", help="em: iterations after the initialisation")
    parser.add_argument(
        "--no-prior", dest="prior", action="store_false", default=None, help="do without the image-text model"
    )
    parser.add_argument("--learner", metavar="svm|ovo|milboost", help="segments: the classifier")
    parser.add_argument("--refine", metavar="none|graphcut|sam", help="segments: how seeds become masks")
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed on the same lake gives the same rows")

    parser = add_command(commands, "predict", predict, rows=True, device=True)
    parser.add_argument("--from", dest="source", metavar="LAKE", help="the trained lake (default: this one)")


def train(args: argparse.Namespace) -> None:
    """Learn labels from narration and masks from tags."""
    from lakeapp.cli.output import print_rows
    from lakeapp.lake import Lake

    settings = {name: getattr(args, name) for name in ("iterations", "prior", "learner", "refine", "seed")}
    print_rows(Lake(args.lake).train(args.stage, device=args.device, **settings).select(SHOWN), args.format)


def predict(args: argparse.Namespace) -> None:
    """Apply trained classifiers to videos that need no narration or tags."""
    from lakeapp.cli.output import print_rows
    from lakeapp.lake import Lake

    print_rows(Lake(args.lake).predict(args.source, device=args.device).select(SHOWN), args.format)
