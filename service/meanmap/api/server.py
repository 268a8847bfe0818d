"""The API process."""

import logging
import socket
from types import FrameType

import uvicorn
from threadpoolctl import threadpool_limits

from meanmap.api.access import is_loopback
from meanmap.api.application import create_app
from meanmap.api.replica import Replica
from meanmap.api.shortcut import Shortcut
from meanmap.api.tuning import GatheringProtocol
from meanmap.app.serving.heap import settle_heap
from meanmap.app.serving.keys import note_environment_key
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Refusal
from meanmap.logs import facts
from meanmap.store.schema import require_current

log = logging.getLogger(__name__)

# Longer than a load balancer keeps an idle connection, so that we never close one that it is about to use.
_KEEP_ALIVE_SECONDS = 75


def open_replica(workspace: Workspace, *, beside_worker: bool = False) -> Replica:
    require_current(workspace.database)
    note_environment_key(workspace)
    workspace.scratch.sweep()
    replica = Replica(workspace, beside_worker=beside_worker)
    replica.catalog.refresh()
    return replica


def configure(replica: Replica) -> uvicorn.Config:
    return uvicorn.Config(
        Shortcut(create_app(replica), replica),
        http=GatheringProtocol,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        forwarded_allow_ips=replica.settings.trusted_proxies,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=replica.settings.drain_seconds,
    )


class Server(uvicorn.Server):
    """Everything that can refuse to start does so in the constructor, with a `Problem`."""

    def __init__(self, workspace: Workspace, host: str, port: int, *, beside_worker: bool = False) -> None:
        settings = workspace.settings
        self._replica = open_replica(workspace, beside_worker=beside_worker)
        if not (is_loopback(host) or self._replica.catalog.snapshot.needs_key or settings.allow_unauthenticated):
            raise Refusal(
                "key_required",
                f"With no key, anyone who reaches {host} could use this service. Set MEANMAP_API_KEY or run "
                "`meanmap keys create`. If something else guards it, set MEANMAP_ALLOW_UNAUTHENTICATED=true.",
            )
        self._listener = _listen(host, port)
        super().__init__(configure(self._replica))

    def serve_until_stopped(self) -> None:
        host, port = self._listener.getsockname()[:2]
        log.info("listening", extra=facts(url=f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"))
        settle_heap()
        threadpool_limits(1)  # BLAS's idle threads spin, and a replica scales by requests, not within one
        self.run([self._listener])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Finish the requests in hand, and release those that are only waiting. A second signal stops at once.

        Unlike uvicorn's own, it does not raise the signal again at the end, so a clean stop exits with 0.
        """
        self._replica.draining.set()
        self.force_exit, self.should_exit = self.should_exit, True


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise Refusal("cannot_listen", f"Can't listen on {host}:{port}: {error}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited; asyncio skips it on a given socket
    return listener
