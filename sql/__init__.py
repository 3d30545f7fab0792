"""The schema, the views and every stage's queries, as `.sql` files."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def query(name: str) -> str:
    """The text of a query file, such as `query("em/overlaps")`."""
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")
