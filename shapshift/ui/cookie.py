"""The cookie that tells one visitor's browser from another's, so that a refresh keeps the work."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "shapshift_visitor"


def new_token() -> str:
    return secrets.token_hex(32)


def is_token(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("[0-9a-f]{64}", value) is not None


class VisitorCookie:
    """Gives the cookie with the page itself, never with a script or font that a proxy may cache."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        is_page = "text/html" in request.headers.get("accept", "")
        if not is_page or is_token(request.cookies.get(COOKIE)):
            return await self._app(scope, receive, send)
        is_secure = request.headers.get("x-forwarded-proto", scope["scheme"]) == "https"
        cookie = f"{COOKIE}={new_token()}; Path=/; HttpOnly; SameSite=Lax" + "; Secure" * is_secure

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Set-Cookie", cookie)
                headers["Cache-Control"] = "no-store"
            await send(message)

        return await self._app(scope, receive, send_with_cookie)
