"""The page's server: on loopback, and only for whoever has the address that it gives."""

import asyncio
import inspect
import io
import json
import logging
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import soundfile
from bokeh.util.paths import static_path
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.web import Application, ErrorHandler, HTTPError, RequestHandler, StaticFileHandler
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.reports import as_json
from eigenliquid.scripts.view.lanes import figure_of
from eigenliquid.scripts.view.session import Session
from eigenliquid.scripts.view.signal_lane import sketch
from eigenliquid.scripts.view.sources import FAULTS

_log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
# Tornado follows no link out of a folder, and an installed package may be made of links.
_STATIC = Path(__file__).resolve().with_name("static")
_BOKEH = (static_path() / "js" / "bokeh.min.js").resolve().parent
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "media-src blob:; frame-ancestors 'none'; form-action 'none'; base-uri 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LONGEST_SOUND_S = 120


class _Site(Application):
    """The page is at /?token=TOKEN, and all else under /TOKEN/.

    A cookie would not do, since browsers send it to every port of a host.
    """

    def __init__(self, session: Session, port: int) -> None:
        self.session, self.host = session, f"{_LOOPBACK}:{port}"
        self.token, self.single_use = secrets.token_hex(16), secrets.token_hex(16)
        self.figure = figure_of(session.lanes)
        session.on_news = self._tell
        self.sockets: set[_Socket] = set()
        self.speaker: _Socket | None = None  # the page whose microphone is heard
        routes: list[Any] = [
            ("/", _Page),
            (f"/{self.token}/socket", _Socket),
            (f"/{self.token}/sound.wav", _Sound),
            (f"/{self.token}/take.(wav|svg)", _Take),
            (f"/{self.token}/(bokeh.min.js)", _File, {"path": _BOKEH}),
            (rf"/{self.token}/(\w+\.(?:js|css))", _File, {"path": _STATIC}),
        ]
        super().__init__(routes, template_path=_STATIC, log_function=lambda _: None)

    def find_handler(self, request: HTTPServerRequest, **options: Any) -> Any:
        """Every request passes here, a WebSocket's too."""
        if self._admits(request):
            return super().find_handler(request, **options)
        return self.get_handler_delegate(request, _Refusal, {"status_code": 403})

    def _admits(self, request: HTTPServerRequest) -> bool:
        headers, origin = request.headers, f"http://{self.host}"
        if headers.get("Host") != self.host or headers.get("Origin", origin) != origin:
            return False
        if request.path != "/":
            return _is_secret(request.path[1:].partition("/")[0], self.token)
        if _is_secret(request.query, f"token={self.single_use}"):
            self.single_use = self.token
            return True
        return _is_secret(request.query, f"token={self.token}")

    def _tell(self, news: dict[str, Any]) -> None:
        for socket in list(self.sockets):
            socket.send({"news": news})


def _is_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


class _Handler(RequestHandler):
    application: _Site

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def log_exception(self, kind: Any, error: Any, trace: Any) -> None:
        if not isinstance(error, (HTTPError, *FAULTS)):
            super().log_exception(kind, error, trace)

    def send_sound(self, words: Any, rate: float) -> None:
        soundfile.write(wav := io.BytesIO(), words, round(rate), "PCM_16", format="WAV")
        self.set_header("Content-Type", "audio/wav")
        self.finish(wav.getvalue())


class _Refusal(_Handler, ErrorHandler):
    def write_error(self, status_code: int, **_: Any) -> None:
        self.set_header("Content-Type", "text/plain")
        self.finish("Open the whole address that `eigenliquid view` printed.\n")


class _File(_Handler, StaticFileHandler):
    def get_content_type(self) -> str:
        """Not from the system's list, in which Windows may call a script plain text."""
        return "text/css" if self.path.endswith(".css") else "text/javascript"


class _Page(_Handler):
    def get(self) -> None:
        token = self.application.token
        if self.get_argument("token") == token:
            self.render("index.html", token=token)
        else:
            self.redirect(f"/?token={token}")


class _Sound(_Handler):
    """A span of the signal in view, as the model heard it."""

    def get(self) -> None:
        start, end = (float(self.get_argument(name)) for name in ("start", "end"))
        if not (history := self.application.session.source.history).signal.is_sound:
            raise HTTPError(404)
        words = history.words(start, min(end, start + _LONGEST_SOUND_S))
        self.send_sound(words, history.signal.rate)


class _Take(_Handler):
    def get(self, kind: str) -> None:
        name, file = (self.get_argument(each, strip=False) for each in ("name", "file"))
        try:
            readings, rate = self.application.session.folder.read(name, file)
        except InputError:
            raise HTTPError(404) from None
        if kind == "svg":
            self.set_header("Content-Type", "image/svg+xml")
            self.finish(sketch(readings, is_sound=bool(rate)))
        elif rate:
            self.send_sound(readings, rate)


class _Socket(_Handler, WebSocketHandler):
    """A page sends calls as JSON and its microphone as bytes. It gets replies, and the state."""

    def open(self, *_: str, **__: str) -> None:
        session = self.application.session
        self.set_nodelay(True)
        session.tell()
        layout = as_json(session.layout()) | {"figure": self.application.figure}
        self.send({"news": {"layout": layout} | as_json(session.state())})
        self.application.sockets.add(self)

    def on_message(self, message: str | bytes) -> None:
        site = self.application
        if isinstance(message, str):
            # Not awaited, so that sound and pictures go on while a board is loaded.
            IOLoop.current().spawn_callback(self._answer, **json.loads(message))
        elif site.speaker is self and site.session.microphone:
            site.session.microphone.feed(message)

    def on_close(self) -> None:
        self.application.sockets.discard(self)
        self.hush()
        if not self.application.sockets:
            self.application.session.stop_recording()

    def listen(self, rate: float) -> None:
        site = self.application
        if not site.session.microphone:
            raise InputError("This model was not trained on sound.")
        if site.speaker not in (None, self):
            raise InputError("Another tab is sending the microphone. Stop it there first.")
        site.session.show("microphone")
        site.session.microphone.start(rate)
        site.speaker = self

    def hush(self) -> None:
        site = self.application
        if site.speaker is self and site.session.microphone:
            site.speaker = None
            site.session.microphone.stop()

    async def _answer(self, number: int, call: str, given: dict[str, Any]) -> None:
        session = self.application.session
        reply: dict[str, Any] = {}
        try:
            if call not in (*session.CALLS, "listen", "hush"):
                raise InputError(f"There is no call {call!r}.")
            result = getattr(session if call in session.CALLS else self, call)(**given)
            reply["result"] = await result if inspect.isawaitable(result) else result
        except FAULTS as fault:
            reply["error"] = str(fault)
        except Exception as error:  # the page and its takes outlive a fault in one call
            _log.exception(f"The page's call {call} failed: {error!r}")
            reply["error"] = f"That failed: {error!r}"
        session.tell()
        self.send({"number": number} | reply)

    def send(self, message: dict[str, Any]) -> None:
        with suppress(WebSocketClosedError):
            sent = self.write_message(json.dumps(message))
            sent.add_done_callback(lambda done: done.cancelled() or done.exception())


async def serve(session: Session, ready: Callable[[str, str], None]) -> None:
    """Until it is cancelled. Any take under way is then saved.

    `ready` gets the page's address, and one that works only once. That one is for starting a
    browser, since other users can read a command line.
    """
    sockets = bind_sockets(0, _LOOPBACK)
    site = _Site(session, sockets[0].getsockname()[1])
    server = HTTPServer(site, max_body_size=1)  # no request has one
    try:
        server.add_sockets(sockets)
        ready(*(f"http://{site.host}/?token={each}" for each in (site.token, site.single_use)))
        await asyncio.gather(asyncio.Event().wait(), *(job() for job in session.jobs))
    finally:
        server.stop()
        session.close()
        for page in list(site.sockets):
            page.close()


def run(session: Session, ready: Callable[[str, str], None]) -> None:
    """`serve` until Ctrl-C, or until the process is told to end or loses its terminal."""

    async def until_signalled() -> None:
        serving = asyncio.create_task(serve(session, ready))
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            with suppress(AttributeError, NotImplementedError):  # on Windows, Ctrl-C cancels this
                serving.get_loop().add_signal_handler(getattr(signal, name), serving.cancel)
        with suppress(asyncio.CancelledError):
            await serving

    asyncio.run(until_signalled())
