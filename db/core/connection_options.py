"""What libpq's parameters mean for asyncpg. A security option is honoured, tightened or refused by name."""

import os
import random
import re
import socket
import ssl
from dataclasses import dataclass
from urllib.parse import urlencode

from asyncpg import ClientConfigurationError

from holdhub.db.core import database_url

_FOR_ASYNCPG = (
    *("user", "password", "dbname", "passfile", "target_session_attrs", "krbsrvname", "gsslib", "options"),
    *("sslmode", "sslnegotiation", "sslcert", "sslkey", "sslpassword", "sslrootcert", "sslcrl"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version"),
)
_TLS_VERSIONS = ("TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3")
_TLS_REQUIRED = ("require", "verify-ca", "verify-full")
# The values that the hub can honour. A parameter with none is refused, and one that is in neither this
# table nor the code below changes nothing that the hub relies on.
_ALLOWED: dict[str, tuple[str, ...]] = {
    "sslmode": ("disable", "allow", "prefer", *_TLS_REQUIRED),
    "sslnegotiation": ("postgres", "direct"),
    "ssl_min_protocol_version": _TLS_VERSIONS,
    "ssl_max_protocol_version": _TLS_VERSIONS,
    "channel_binding": ("disable", "prefer", "require"),
    "target_session_attrs": ("any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
    "load_balance_hosts": ("disable", "random"),
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow", "disable"),
    "sslsni": ("1",),
    "min_protocol_version": ("3.0",),
    "replication": ("0", "false", "off", "no"),
    **dict.fromkeys(("require_auth", "sslcrldir", "scram_client_key", "scram_server_key"), ()),
    **dict.fromkeys(("oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope"), ()),
}
# Each with its names in `socket`, on Linux and on macOS. As in libpq, one that a system lacks is skipped.
_TCP_OPTIONS = {
    "keepalives_idle": ("TCP_KEEPIDLE", "TCP_KEEPALIVE"),
    "keepalives_interval": ("TCP_KEEPINTVL",),
    "keepalives_count": ("TCP_KEEPCNT",),
    "tcp_user_timeout": ("TCP_USER_TIMEOUT",),
}
_DEFAULT_FILES = {
    "sslrootcert": "~/.postgresql/root.crt",
    "sslcrl": "~/.postgresql/root.crl",
    "sslcert": "~/.postgresql/postgresql.crt",
    "sslkey": "~/.postgresql/postgresql.key",
}


@dataclass(frozen=True, slots=True, repr=False)
class ConnectionOptions:
    parameters: dict[str, str]
    server_settings: dict[str, str]
    addresses: list[tuple[str | None, int]]  # In the order in which to try them. None is the default host.
    connect_seconds: int | None  # For each address.
    socket_options: list[tuple[int, int, int]]
    ambiguous: bool  # See `DatabaseUrl`.

    @property
    def dsn(self) -> str:
        """For asyncpg, with every value encoded."""
        known = {name: self.parameters[name] for name in _FOR_ASYNCPG if name in self.parameters}
        return f"postgresql://?{urlencode(known)}"

    @property
    def trusts_system(self) -> bool:
        return self.parameters.get("sslrootcert") == "system"

    def system_tls(self) -> ssl.SSLContext:
        """What asyncpg makes for verify-full, but with the system's authorities. It reads many files."""
        given, context = self.parameters, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        context.set_alpn_protocols(["postgresql"])
        if revoked := _file(given, "sslcrl"):
            context.load_verify_locations(revoked)
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
        if certificate := _file(given, "sslcert"):
            context.load_cert_chain(certificate, _file(given, "sslkey"), given.get("sslpassword", ""))
        if oldest := given.get("ssl_min_protocol_version"):
            context.minimum_version = ssl.TLSVersion[oldest.replace(".", "_")]
        if newest := given.get("ssl_max_protocol_version"):
            context.maximum_version = ssl.TLSVersion[newest.replace(".", "_")]
        return context


def of(text: str) -> ConnectionOptions:
    """Raises `ClientConfigurationError`, whose message names parameters and never their values."""
    url = database_url.parse(text)
    given = url.parameters
    _check_values(given)
    addresses = _addresses(given)
    if any(host is None or host.startswith("/") for host, _ in addresses):
        _check_for_unix_socket(given)
    _settle_tls(given)
    # To libpq 0 means no limit, but the hub must notice a server that never answers.
    seconds = max(0, _number(given, "connect_timeout") or 0) or None
    return ConnectionOptions(
        given, url.server_settings, addresses, seconds, _socket_options(given), url.ambiguous
    )


def _check_values(given: dict[str, str]) -> None:
    for name in sorted(given.keys() & _ALLOWED.keys()):
        if not (allowed := {value.lower(): value for value in _ALLOWED[name]}):
            raise ClientConfigurationError(f"holdhub cannot honour {name}, so it will not connect with it")
        if (value := allowed.get(given[name].lower().replace("verify_", "verify-"))) is None:
            raise ClientConfigurationError(f"holdhub honours {name} only as {' or '.join(_ALLOWED[name])}")
        given[name] = value


def _addresses(given: dict[str, str]) -> list[tuple[str | None, int]]:
    hosts, ports = given.get("host", "").split(","), given.get("port", "").split(",")
    if "hostaddr" in given:
        numeric = given["hostaddr"].split(",")
        if "host" in given and len(numeric) != len(hosts):
            raise ClientConfigurationError("hostaddr must have one address for each host")
        hosts = [address or name for address, name in zip(numeric, hosts * len(numeric), strict=False)]
    if len(ports) not in (1, len(hosts)):
        raise ClientConfigurationError("it must have one port, or one for each host")
    if not all(re.fullmatch(r"\s*[0-9]{1,5}\s*", port) and 0 < int(port) < 65536 for port in ports if port):
        raise ClientConfigurationError(f"its port is not valid. {database_url.ENCODING_ADVICE}")
    addresses = list(map(_address, hosts, ports * len(hosts)))
    if given.get("load_balance_hosts") == "random":
        random.shuffle(addresses)
    return addresses


def _address(host: str, port: str) -> tuple[str | None, int]:
    # Earlier releases took host=name:5432 and host=[::1], as asyncpg does.
    if parts := re.fullmatch(r"(?:\[(.+)\]|([^:/]+))(?::([0-9]{1,5}))?", host):
        host, port = parts[1] or parts[2], port or parts[3]
    return host or None, int(port or 5432)


def _check_for_unix_socket(given: dict[str, str]) -> None:
    if "requirepeer" in given:
        raise ClientConfigurationError("holdhub cannot honour requirepeer, so it will not connect with it")
    if given.get("channel_binding") == "require":
        raise ClientConfigurationError("channel_binding=require needs TLS, which a Unix socket lacks")


def _settle_tls(given: dict[str, str]) -> None:
    if given.get("channel_binding") == "require":
        # asyncpg cannot bind the channel. Checking the certificate and its name keeps out an impostor too.
        if given.get("sslmode") == "disable":
            raise ClientConfigurationError("channel_binding=require needs TLS, which sslmode turns off")
        given |= {"sslmode": "verify-full", "sslrootcert": _file(given, "sslrootcert") or "system"}
    if given.get("sslrootcert") == "system" and given.setdefault("sslmode", "verify-full") != "verify-full":
        raise ClientConfigurationError("sslrootcert=system needs sslmode=verify-full")
    mode = given.get("sslmode")
    if mode == "verify-full" and "hostaddr" in given and given.get("host") not in (None, given["hostaddr"]):
        raise ClientConfigurationError(
            "holdhub cannot check a certificate's name when hostaddr is given beside host. Leave hostaddr out"
        )
    if mode == "disable":
        return
    if given.get("sslcertmode") == "disable" and _file(given, "sslcert"):
        raise ClientConfigurationError(
            "holdhub cannot honour sslcertmode=disable beside a client certificate"
        )
    # asyncpg's own error would not say which file it is.
    used = ["sslrootcert", "sslcrl"] if mode in _TLS_REQUIRED else []
    for name in used + (["sslcert", "sslkey"] if "sslcert" in given else []):
        if given.get(name, "system") != "system" and not os.access(given[name], os.R_OK):
            raise ClientConfigurationError(f"the file that {name} names cannot be read")


def _file(given: dict[str, str], name: str) -> str | None:
    default = os.path.expanduser(_DEFAULT_FILES[name])
    return given.get(name) or (default if os.path.exists(default) else None)


def _socket_options(given: dict[str, str]) -> list[tuple[int, int, int]]:
    if _number(given, "keepalives") == 0:
        return []
    options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]
    for name, constants in _TCP_OPTIONS.items():
        known = [getattr(socket, each) for each in constants if hasattr(socket, each)]
        if (value := _number(given, name) or 0) > 0 and known:
            options.append((socket.IPPROTO_TCP, known[0], value))
    return options


def _number(given: dict[str, str], name: str) -> int | None:
    if name in given and not re.fullmatch(r"\s*[-+]?[0-9]{1,9}\s*", given[name]):
        raise ClientConfigurationError(f"{name} must be a whole number")
    return int(given[name]) if name in given else None
