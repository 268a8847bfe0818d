"""Requests that are retried wherever that is safe, and answers that become values or exceptions."""

import json
import os
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx
from tenacity import RetryCallState, Retrying, retry_if_result, wait_exponential, wait_random_exponential

from meanmap.client.proxies import transport_to
from meanmap.exchange.errors import MeanmapError, from_problem
from meanmap.exchange.values import plain

DEFAULT_URL = "http://localhost:8000"
RETRY_SECONDS = 60

_PASSING = frozenset({429, 502, 503, 504})
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_FIRST_CONTACT_SECONDS = 1  # a service that has never answered is more likely absent than restarting
# Pauses double from 0.25 s to 5 s. Half of each is random, so that clients do not all return at once.
_BACKOFF = wait_exponential(0.125, max=2.5) + wait_random_exponential(0.125, max=2.5)
_TIMEOUT = httpx.Timeout(900, connect=10)  # a large upload is read through before it is answered


def address(collection: str, name: str, *rest: str) -> str:
    """Whatever is in `name`, it stays one step of the path."""
    return "/".join([collection, quote(name, safe="", errors="replace").replace(".", "%2E") if name else "%20", *rest])


@dataclass(frozen=True)
class _Failure:
    """Of one attempt."""

    error: MeanmapError
    may_retry: bool
    retry_after: float = 0


def _pause(state: RetryCallState) -> float:
    assert state.outcome
    return max(_BACKOFF(state), float(state.outcome.result().retry_after))


class Connection:
    def __init__(self, url: str | None, api_key: str | None = None, retry_seconds: float = RETRY_SECONDS) -> None:
        base = _checked_url(url or os.environ.get("MEANMAP_URL") or DEFAULT_URL)
        key = (os.environ.get("MEANMAP_API_KEY", "") if api_key is None else api_key).strip()
        if not key.isprintable():
            raise MeanmapError(
                "invalid_api_key", "The API key holds a line break or a control character. Copy it again."
            )
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        headers = {b"Authorization": b"Bearer " + key.encode()} if key else {}
        self._http = httpx.Client(base_url=base, headers=headers, timeout=_TIMEOUT, transport=transport_to(base))
        self._retry_seconds, self._has_answered = retry_seconds, False

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: object = None, **request: Any) -> Any:
        """JSON in and JSON out."""
        if body is not None:
            request["content"] = json.dumps(plain(body)).encode()
            request["headers"] = {"Content-Type": "application/json", **request.get("headers", {})}
        reply = self.send(method, path, **request)
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise self._unexpected(reply) from None

    def send(self, method: str, path: str, headers: Mapping[str, str] = {}, **request: Any) -> httpx.Response:
        """A successful answer. Every attempt at a POST has the same idempotency key, so it makes one resource."""
        sent = httpx.Headers(headers)
        if method == "POST":
            sent.setdefault("Idempotency-Key", str(uuid.uuid4()))
        # A second rollback undoes the first, unless it names the move that it is meant for.
        repeatable = not path.endswith("/rollback") or "If-Match" in sent
        first_failure = cache(time.monotonic)  # a long upload must not use up the time for retries
        retrying = Retrying(
            retry=retry_if_result(lambda outcome: isinstance(outcome, _Failure) and outcome.may_retry),
            wait=_pause,
            stop=lambda state: first_failure() + self._patience < time.monotonic() + state.upcoming_sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),  # the last failure
        )
        outcome = retrying(self._attempt, method, "/" + path.lstrip("/"), repeatable, headers=sent, **request)
        if isinstance(outcome, _Failure):
            raise outcome.error
        return outcome

    @property
    def _patience(self) -> float:
        return self._retry_seconds if self._has_answered else min(self._retry_seconds, _FIRST_CONTACT_SECONDS)

    def _attempt(self, method: str, path: str, repeatable: bool, **request: Any) -> httpx.Response | _Failure:
        try:
            reply = self._http.request(method, path, **request)
        except httpx.RequestError as cause:
            never_sent = isinstance(cause, _NEVER_SENT)
            self._has_answered |= not never_sent
            return _Failure(self._unreachable(cause), repeatable or never_sent)
        self._has_answered = True
        if not reply.is_success:
            return _Failure(self._refusal(reply), repeatable and reply.status_code in _PASSING, _retry_after(reply))
        return reply

    def _refusal(self, reply: httpx.Response) -> MeanmapError:
        with suppress(ValueError, KeyError, TypeError):
            return from_problem(reply.json())
        return self._unexpected(reply)

    def _unexpected(self, reply: httpx.Response) -> MeanmapError:
        said = f"{self.url} answered {reply.status_code} {reply.reason_phrase}, which is not a meanmap response"
        remedy = "Check MEANMAP_URL, and any proxy in front of the service."
        return MeanmapError("unexpected_answer", f"{said}. {remedy}", reply.status_code)

    def _unreachable(self, cause: httpx.RequestError) -> MeanmapError:
        said = f"No service answers at {self.url}: {str(cause).rstrip('.') or type(cause).__name__}"
        return MeanmapError("unreachable", f"{said}. Start one with `meanmap serve`, or set MEANMAP_URL.")


def _checked_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text.strip() if "://" in text else f"http://{text.strip()}")
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16 and not (url.query or url.fragment):
            return url
    raise MeanmapError("invalid_url", f"The service's address is not valid. Write it like {DEFAULT_URL}.")


def _retry_after(reply: httpx.Response) -> float:
    said = reply.headers.get("Retry-After", "")
    if said.isdecimal():
        return float(said)
    try:
        return float(parsedate_to_datetime(said).timestamp() - time.time())
    except ValueError:
        return 0
