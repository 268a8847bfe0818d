"""The way to the service. httpx would parse every proxy variable, and raise on any that it does not understand."""

import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

import httpx

from meanmap.exchange.errors import MeanmapError

_ALWAYS_DIRECT = ("localhost", "127.0.0.0/8", "::1")


def transport_to(url: httpx.URL) -> httpx.HTTPTransport:
    proxy = proxy_for(url)
    # Plain HTTP has no use for the trusted certificates, which are slow to load. This context trusts nobody.
    verify = url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.HTTPTransport(proxy=proxy, verify=verify)
    except (ValueError, ImportError, httpx.InvalidURL):
        detail = (
            f"The proxy in {url.scheme.upper()}_PROXY or ALL_PROXY can't be used. Write it like http://host:3128, "
            f"install httpx[socks] for a socks5:// one, or add {url.host} to NO_PROXY."
        )
        raise MeanmapError("invalid_proxy", detail) from None  # the cause may quote a password


def proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    proxy = (proxies.get(url.scheme) or proxies.get("all", "")).strip()
    exempt = [*_ALWAYS_DIRECT, *proxies.get("no", "").lower().replace(",", " ").split()]
    if not proxy or any(_covers(entry, url) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, url: httpx.URL) -> bool:
    """An entry is `*`, an address, a network or a domain, perhaps with a scheme or a port."""
    scheme, _, entry = entry.rpartition("://")
    if scheme not in ("", "all", url.scheme):
        return False
    entry = entry.rstrip("/")
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, port = entry.rpartition(":")
        if port != str(url.port or {"http": 80, "https": 443}[url.scheme]):
            return False
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.replace("[", "").replace("]", ""), strict=False)
    return entry == "*" or f".{url.host}".endswith(f".{entry.lstrip('*.')}")
