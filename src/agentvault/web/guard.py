"""Who may see the pages, and what a page may do."""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
}
_MAX_FORM_BYTES = 1_000_000


class Guard:
    """The token comes once in the address, and from then on in a cookie, so that addresses can be kept."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token, self._cookie = app, token, f"agentvault-{port}"
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(errors="replace"), self._token.encode())

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        # Any other name is a site that has pointed its own at this machine.
        if headers.get("host") not in self._hosts:
            return 403, "This page is served only as 127.0.0.1 or localhost."
        own, is_read = f"http://{headers['host']}", request.method in ("GET", "HEAD")
        if headers.get("origin", own if is_read else None) != own:
            return 403, "This request came from another site."
        if not (
            self._is_token(request.query_params.get("token"))
            or self._is_token(request.cookies.get(self._cookie))
        ):
            return (
                401,
                "Open the address that `agentvault ui` printed this time, then this page again.",
            )
        length = headers.get("content-length", "")
        if not is_read and not (length.isdecimal() and int(length) <= _MAX_FORM_BYTES):
            return 413, f"A form may have up to {_MAX_FORM_BYTES:,} bytes."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal = self._refusal(request)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not refusal and "token" in request.query_params:
                    headers.append(
                        "Set-Cookie", f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
                    )
            await send(message)

        app = PlainTextResponse(refusal[1], refusal[0]) if refusal else self._app
        await app(scope, receive, with_headers)
