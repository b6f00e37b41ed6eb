"""Keeping webhooks away from the hub's own network."""

import errno
import ipaddress
import socket

from aiohttp import AddrInfoType

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")  # Older Pythons treat most of it as global.


# aiohttp merges the errors of a name's several addresses, and keeps only their text.
REFUSAL = "not a public address"


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS
    inner = (
        ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) % 2**32) if ip in _NAT64 else None)
    )
    return is_public(str(inner)) if inner else ip.is_global and ip in _GLOBAL_UNICAST


def public_socket(address_info: AddrInfoType) -> socket.socket:
    """This sees the exact address that is about to be connected to, however the URL or its DNS spelled it."""
    family, kind, protocol, _, (address, *_) = address_info
    try:
        if is_public(address):
            return socket.socket(family, kind, protocol)
    except ValueError:
        pass
    raise OSError(errno.EACCES, REFUSAL)
