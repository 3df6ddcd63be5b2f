"""`serve --alerts`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack

from aiohttp import web

from analytics.store import Store
from streams.alerts import alerting
from streams.gateway.context import GATEWAY


def setup(app: web.Application) -> None:
    if app[GATEWAY].alerts:
        app.cleanup_ctx.append(_lifetime)


async def _lifetime(app: web.Application) -> AsyncIterator[None]:
    gateway = app[GATEWAY]
    with ExitStack() as running:
        store = running.enter_context(Store(gateway.data))
        running.enter_context(alerting(store, gateway.alerts))
        yield
        await asyncio.to_thread(running.close)
