"""`lake serve`: the query API, the viewer's API and the viewer's files, behind one access check."""

import logging
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse

from lakeapp.core.errors import LakeError, OutdatedRun
from lakeapp.server import browse, corrections, footage, training
from lakeapp.server.access import AccessControl, is_loopback
from lakeapp.server.database import Database
from lakeapp.server.schemas import Problem, SqlAnswer, SqlRequest
from lakeapp.server.sql_pool import SqlPool
from lakeapp.server.sql_worker import Limits
from lakeapp.store.store import Store

log = logging.getLogger(__name__)
router = APIRouter()

VIEWER = Path(__file__).with_name("viewer")
LARGEST_REQUEST = 4 << 20
SHORTEST_TOKEN = 16
DESCRIPTION = (
    "Query a lake, browse what it learned, and correct it. "
    "If the server has a token, send it in the header `Authorization: Bearer TOKEN`."
)


def serve(store: Store, *, port: int, host: str, token: str | None) -> None:
    app = make_app(store, host=host, token=token or os.environ.get("LAKE_TOKEN") or None)
    with listen(host, port) as listener:
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        log.info("Serving %s at %s (the API is described at %s/docs). Stop with Ctrl-C.", store.path, address, address)
        server = make_server(app)
        # Stopping cuts off the video that a browser is playing, which is worth no traceback.
        logging.getLogger("uvicorn.error").filters = [lambda _: not server.should_exit]
        with suppress(KeyboardInterrupt):
            server.run([listener])


def make_app(
    store: Store, *, host: str = "127.0.0.1", token: str | None = None, limits: Limits | None = None
) -> FastAPI:
    """The application for a server that will listen on `host`."""
    _require_token(host, token)
    database, pool = Database(store), SqlPool(store.path, limits or Limits())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        pool.workers.start(1)
        yield
        app.state.training.cancel()
        pool.workers.close()

    app = FastAPI(
        title="lake",
        version=version("lakeapp"),
        description=DESCRIPTION,
        docs=None,
        lifespan=lifespan,
        max_body_size=LARGEST_REQUEST,
        responses={"4XX": {"model": Problem}},
        exception_handlers={LakeError: _explain, RequestValidationError: _explain_invalid},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.database, app.state.pool, app.state.training = database, pool, training.Training(store)
    app.state.receipts = {}
    for routes in (router, browse.router, corrections.router, footage.router, training.router):
        app.include_router(routes)
    app.frontend("/", directory=VIEWER, fallback=None)
    public = {"/", "/docs", *(f"/{path.name}" for path in VIEWER.iterdir())}
    app.add_middleware(AccessControl, token=token, any_host=not is_loopback(host), public=public)
    return app


def make_server(app: FastAPI) -> uvicorn.Server:
    # Without a log of requests, nothing that a client sends can end up in one.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, proxy_headers=False, ws="none", timeout_graceful_shutdown=1
    )
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise LakeError(f"{port} is no port. Choose one from 1 to 65535, or 0 for any free one.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise LakeError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from error
    # Connections inherit this. Without it, each answer on a reused connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@router.post("/api/sql", response_model=SqlAnswer)
async def run_sql(request: Request, asked: SqlRequest) -> Any:
    """Run one query that only reads this lake. Time, memory, rows and bytes are capped; a cut-off result says so.

    Closing the connection cancels the query.
    """
    answer = await request.app.state.pool.answer(dict(asked), request.is_disconnected)
    return Response(answer, media_type="application/json")


@router.get("/docs", include_in_schema=False)
def api_page() -> FileResponse:
    return FileResponse(VIEWER / "docs.html")


def _require_token(host: str, token: str | None) -> None:
    advice = 'Set one with: export LAKE_TOKEN=$(python -c "import secrets; print(secrets.token_urlsafe())")'
    if token is None and not is_loopback(host):
        raise LakeError(f"Other machines can reach the address {host!r}, so the server needs a token. {advice}")
    if token is not None and not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", token):
        raise LakeError(f"A token is {SHORTEST_TOKEN} or more ASCII characters, without spaces. {advice}")


async def _explain(_: Request, error: LakeError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 409 if isinstance(error, OutdatedRun) else 400)


async def _explain_invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "Send the body as JSON, with `Content-Type: application/json`."}, 415)
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"])).encode(errors="backslashreplace").decode()
    return JSONResponse({"detail": f"{place}: {first['msg']}."}, 422)
