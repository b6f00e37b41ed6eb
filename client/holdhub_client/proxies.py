"""Which proxy a request goes through, by HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY.

httpx's own reading of these fails on a proxy that it would never use, and on an IPv6 range in NO_PROXY.
So give it `proxy=proxy_for(url), trust_env=False`.
"""

import re
import socket
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.request import getproxies

import httpx

from holdhub_client.errors import NotConfigured

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")


def proxy_for(url: httpx.URL | str) -> str | None:
    """The proxy's address, or None to connect directly, as a loopback address always does.

    Raises `NotConfigured` if the proxy that applies cannot be used.
    """
    target, settings = httpx.URL(url), getproxies()
    exemptions = settings.get("no", "").lower().replace(",", " ").split()
    if _is_loopback(target.host) or any(_exempts(entry, target) for entry in exemptions):
        return None
    for scheme in (target.scheme, "all"):
        if proxy := settings.get(scheme, "").strip():
            return _usable(proxy, f"{scheme.upper()}_PROXY", target.host)
    return None


def _is_loopback(host: str) -> bool:
    if (address := _ip_address(host)) is not None:
        return address.is_loopback or address.is_unspecified  # 0.0.0.0 reaches this machine too.
    return _is_within(host, "localhost")


def _ip_address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))  # It reads short forms like 127.1, as a connection does.
    with suppress(ValueError):
        address = ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _is_within(host: str, domain: str) -> bool:
    return f".{host.rstrip('.')}".endswith(f".{domain.rstrip('.')}")


def _exempts(entry: str, target: httpx.URL) -> bool:
    """An entry is `*`, a domain, an address or a range, and may have a scheme and a port."""
    scheme, _, host = entry.rstrip("/").rpartition("://")
    if scheme not in ("", "all", target.scheme):
        return False
    if with_port := _HOST_AND_PORT.fullmatch(host):
        host = with_port[1]
        if int(with_port[2]) != (target.port or _DEFAULT_PORTS.get(target.scheme)):
            return False
    if host == "*":
        return True
    if (address := _ip_address(target.host)) is None:
        return any(_is_within(name, host.lstrip("*.")) for name in (target.host, target.raw_host.decode()))
    try:
        return address in ip_network(re.sub(r"[\[\]]", "", host), strict=False)
    except ValueError:
        return False


def _usable(proxy: str, variable: str, host: str) -> str:
    """The errors never repeat the proxy's address, which may hold a password."""
    otherwise = f"or add {host} to NO_PROXY."
    malformed = f"{variable} is not a proxy's address. Give one like http://proxy:3128 or socks5://proxy:1080"
    try:
        address = httpx.URL(proxy if "://" in proxy else f"http://{proxy}")
        valid = address.host and "%" not in address.host and 0 <= (address.port or 0) <= 65535
    except (httpx.InvalidURL, UnicodeError):
        valid = False
    if not valid or address.scheme not in ("http", "https", "socks5", "socks5h"):
        raise NotConfigured(f"{malformed}, {otherwise}")
    if address.scheme.startswith("socks") and find_spec("socksio") is None:
        raise NotConfigured(f"{variable} names a SOCKS proxy. Run `pip install 'httpx[socks]'`, {otherwise}")
    return str(address)
