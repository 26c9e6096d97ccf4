"""What the gateway serves by itself: the dashboard's files and the OpenAPI document."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import msgspec
from aiohttp import web

from chunkchef.gateway.errors import JSON
from chunkchef.gateway.openapi import build_document

STATIC_FOLDER = Path(__file__).with_name("static")
# Not `mimetypes`: it follows the machine's own table, and a browser refuses a module of the wrong type.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def asset_routes() -> list[web.RouteDef]:
    routes = [_route("/openapi.json", JSON, lambda: msgspec.json.encode(build_document()))]
    for file in STATIC_FOLDER.rglob("*"):
        if file.suffix in MEDIA_TYPES:
            path = (
                "/" if file.name == "index.html" else f"/static/{file.relative_to(STATIC_FOLDER).as_posix()}"
            )
            routes.append(_route(path, MEDIA_TYPES[file.suffix], file.read_bytes))
    return routes


def _route(path: str, media_type: str, load: Callable[[], bytes]) -> web.RouteDef:
    load_once = cache(load)

    async def handle(_request: web.Request) -> web.Response:
        return web.Response(body=load_once(), content_type=media_type, charset="utf-8")

    return web.get(path, handle)
