"""The gateway's routes, and what stands in front of all of them."""

from collections.abc import AsyncIterator
from typing import Final

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from streams.gateway import checkpoints, events
from streams.gateway.access import ACCESS, Access
from streams.gateway.backend import Unavailable
from streams.gateway.bodies import MAX_REQUEST_BYTES, Refusal
from streams.gateway.context import GATEWAY, Gateway

MAX_OPEN_POSTS: Final = 1024
_HEADERS: Final = {
    401: {hdrs.WWW_AUTHENTICATE: "Bearer"},
    429: {hdrs.RETRY_AFTER: "1"},
    503: {hdrs.RETRY_AFTER: "1"},
}


def make_app(gateway: Gateway, access: Access) -> web.Application:
    app = web.Application(middlewares=[_front(access)], client_max_size=MAX_REQUEST_BYTES + 1)
    app[GATEWAY], app[ACCESS] = gateway, access
    app.cleanup_ctx.append(_backend_lifetime)
    app.router.add_get("/healthz", _health)
    events.setup(app)
    checkpoints.setup(app)
    return app


async def _backend_lifetime(app: web.Application) -> AsyncIterator[None]:
    gateway = app[GATEWAY]
    await gateway.backend.start(gateway.announce)
    yield
    await gateway.backend.close()


async def _health(request: web.Request) -> web.Response:
    if trouble := request.app[GATEWAY].backend.trouble():
        raise Unavailable(trouble)
    return web.json_response({"status": "ok"})


def _front(access: Access) -> Middleware:
    @web.middleware
    async def front(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            access.check(request)
            return await handler(request)
        except Refusal as refusal:
            return _error(refusal.status, str(refusal))
        except Unavailable as unavailable:
            return _error(503, str(unavailable))

    return front


def _error(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status, headers=_HEADERS.get(status))
