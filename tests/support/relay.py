"""A proxy on loopback, in front of a test's own service, that misbehaves on cue."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOSE_THE_ANSWER = "the service gets the request, and the caller no answer"


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    size: int
    at: float


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.seen.append(seen := Seen(self.command, self.path, dict(self.headers), len(body), time.monotonic()))
        cue = server.cue(seen)
        if isinstance(cue, tuple):
            return self.answer(*cue)
        passed = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        reply = server.api.request(self.command, self.path, headers=passed, content=body)
        if cue != LOSE_THE_ANSWER:
            self.answer(reply.status_code, {"Content-Type": reply.headers.get("content-type", "")}, reply.content)
        return None

    do_GET = do_POST = do_PUT = do_DELETE = relay  # noqa: N815

    def answer(self, status, headers, content=b"<html>from the proxy</html>"):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def relay(api, cue):
    """`cue(request)` gives None to pass it on, LOSE_THE_ANSWER, or a (status, headers) to answer with."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.api, server.cue, server.seen = api, cue, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def once(fault, method, ending):
    """A cue for the first request that matches."""
    left = [fault]
    return lambda seen: left.pop() if left and seen.method == method and seen.path.endswith(ending) else None
