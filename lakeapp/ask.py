"""Questions to the lake. Nothing here imports more than DuckDB until its caller asks for a data frame."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import duckdb

from lakeapp import sql
from lakeapp.models.errors import LakeError
from lakeapp.store.records import DATA_FILE

if TYPE_CHECKING:
    import polars as pl

    from lakeapp.lake import Params
    from lakeapp.store.snapshot import Snapshot
    from lakeapp.store.store import Store

log = logging.getLogger(__name__)

READING_STATEMENTS = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
# Queries that can reach a view without naming it.
SEES_ALL_VIEWS = r"(?i)\b(show|describe|pragma\w*|information_schema|duckdb_\w+|pg_\w+|sqlite_\w+|query|query_table)\b"


def run_sql(store: Store, query: str, params: Params = None) -> pl.DataFrame:
    with answer(store, query, params) as rows:
        return rows.pl()


def tracklets(store: Store, label: str | None, iteration: int | None) -> pl.DataFrame:
    return run_sql(store, sql.query("store/tracklets"), {"label": label, "iteration": iteration})


def info(store: Store) -> pl.DataFrame:
    return run_sql(store, "SELECT count(*) AS videos FROM videos")


@contextmanager
def answer(store: Store, query: str, params: Params = None) -> Iterator[duckdb.DuckDBPyRelation]:
    """The rows of a user's query, to be fetched within the block."""
    with store.snapshot() as snapshot, explained():
        db = snapshot.connect(None if re.search(SEES_ALL_VIEWS, query) else query)
        require_reading(db, query)
        warn_if_stale(snapshot, query)
        yield db.sql(query, params=params)


def require_reading(db: duckdb.DuckDBPyConnection, query: str) -> None:
    """Refuse all but one query. Anything else would change only a copy in memory, or write over a file."""
    statements = db.extract_statements(query)
    if len(statements) != 1 or statements[0].type not in READING_STATEMENTS:
        raise LakeError("Give one query that only reads, such as SELECT.")


def warn_if_stale(snapshot: Snapshot, query: str) -> None:
    for run in snapshot.stale_runs(query):
        log.warning(
            "Run %d is stale: videos that it saw were redone since, so joins lose rows. Run `%s`.",
            run.run_id,
            run.command,
        )


@contextmanager
def explained() -> Iterator[None]:
    """Turn DuckDB's complaint about a user's SQL into one line."""
    try:
        yield
    except duckdb.Error as error:
        if re.search(DATA_FILE, str(error)):
            raise
        raise LakeError(" ".join(str(error).split("\nLINE ")[0].split())) from error
