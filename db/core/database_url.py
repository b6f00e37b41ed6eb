"""Reading a database URL as libpq does, which asyncpg does not: to it, a `#` or `?` ends the password.

No message here repeats any of the URL. If that is malformed, any part of it may be part of the password.
"""

import configparser
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from asyncpg import ClientConfigurationError

ENCODING_ADVICE = "In a password, write @ as %40, / as %2F, & as %26 and % as %25"

# Those of libpq 18, each with the environment variable that is its default, if the hub reads that.
# It does not read PGOPTIONS or PGHOSTADDR, either of which could lead a working hub away from its data.
_PARAMETERS: dict[str, str | None] = {
    "host": "PGHOST",
    "port": "PGPORT",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "load_balance_hosts": "PGLOADBALANCEHOSTS",
    "channel_binding": "PGCHANNELBINDING",
    "require_auth": "PGREQUIREAUTH",
    "requirepeer": "PGREQUIREPEER",
    "gssencmode": "PGGSSENCMODE",
    "sslmode": "PGSSLMODE",
    "sslcert": "PGSSLCERT",
    "sslcertmode": "PGSSLCERTMODE",
    "sslkey": "PGSSLKEY",
    "sslrootcert": "PGSSLROOTCERT",
    "sslcrl": "PGSSLCRL",
    "sslcrldir": "PGSSLCRLDIR",
    "sslsni": "PGSSLSNI",
    "ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION",
    "ssl_max_protocol_version": "PGSSLMAXPROTOCOLVERSION",
    **dict.fromkeys(("user", "password", "dbname", "passfile", "service", "hostaddr", "options")),
    **dict.fromkeys(("target_session_attrs", "application_name", "fallback_application_name")),
    **dict.fromkeys(("client_encoding", "replication", "min_protocol_version", "max_protocol_version")),
    **dict.fromkeys(("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count")),
    **dict.fromkeys(("tcp_user_timeout", "sslnegotiation", "sslcompression", "sslpassword", "sslkeylogfile")),
    **dict.fromkeys(("krbsrvname", "gsslib", "gssdelegation", "scram_client_key", "scram_server_key")),
    **dict.fromkeys(("oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope")),
}

_URL = re.compile(
    r"""postgres(?:ql)?://
        (?: (?P<user>[^:@/]*) (?: :(?P<password>[^@/]*) )? @ )?
        (?P<rest> (?P<hosts>[^/?]*) (?: /(?P<dbname>[^?]*) )? (?: \?(?P<query>.*) )? )""",
    re.VERBOSE | re.DOTALL,
)
_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^\[:@]*))(?::(?P<port>[^@]*))?")
_KEYWORD = re.compile(r"(\w+)\s*=\s*(?:'((?:\\.|[^\\'])*)'|(?!')((?:\\.|[^\\\s])*))\s*", re.DOTALL)


@dataclass(repr=False)
class DatabaseUrl:
    parameters: dict[str, str] = field(default_factory=dict)  # libpq's.
    server_settings: dict[str, str] = field(default_factory=dict)  # Any others, such as search_path.
    # Other parts may be the rest of a password with a bare @, / or &, so errors must not quote them.
    ambiguous: bool = False


def is_url(text: str) -> bool:
    """Whether it starts as a URL, or as libpq's other form: `host=db.example.com dbname=holdhub`."""
    return bool(_URL.match(text) or _KEYWORD.match(text))


def parse(text: str) -> DatabaseUrl:
    """The URL comes first, then the service that it names, then the environment."""
    try:
        text.encode()
        url = _from_url(parts) if (parts := _URL.fullmatch(text)) else _from_keywords(text)
    except UnicodeError:
        raise ClientConfigurationError(f"it is not UTF-8. {ENCODING_ADVICE}") from None
    given = url.parameters
    if any("\0" in each for pair in (*given.items(), *url.server_settings.items()) for each in pair):
        raise ClientConfigurationError(f"it has %00 in it. {ENCODING_ADVICE}")
    if service := given.get("service") or (not given.get("host") and os.environ.get("PGSERVICE")):
        given = _from_service(service) | given
    defaults = {name: os.environ.get(variable, "") for name, variable in _PARAMETERS.items() if variable}
    if given.get("host", "").startswith("/"):
        # What is set for some remote database must not lock the hub out of its embedded one.
        defaults = {"port": defaults["port"]}
    url.parameters = {name: value for name, value in (*defaults.items(), *given.items()) if value}
    return url


def _from_url(parts: re.Match[str]) -> DatabaseUrl:
    hosts = [match for each in parts["hosts"].split(",") if (match := _HOST.fullmatch(each))]
    if len(hosts) <= parts["hosts"].count(","):
        raise ClientConfigurationError(f"its host is not valid. {ENCODING_ADVICE}")
    found = {
        **{name: parts[name] for name in ("user", "password", "dbname")},
        "host": ",".join(host["ipv6"] or host["name"] for host in hosts),
        "port": ",".join(host["port"] or "" for host in hosts),
    }
    url = DatabaseUrl({name: unquote(value, errors="strict") for name, value in found.items() if value})
    # The second is a query with an @ in it, after a host with no slash.
    url.ambiguous = "@" in parts["rest"] or bool(re.search(r"\?\w+=", parts[0].removesuffix(parts["rest"])))
    after_password = False
    for pair in filter(None, (parts["query"] or "").split("&")):
        name, equals, value = pair.partition("=")
        if not (name := unquote(name, errors="strict")) or not equals:
            raise ClientConfigurationError(f"each parameter must look like name=value. {ENCODING_ADVICE}")
        url.ambiguous |= after_password and name not in _PARAMETERS
        after_password |= name.endswith("password")
        if name == "options" or name not in _PARAMETERS:
            value = value.replace(
                "+", " "
            )  # As earlier releases read it. Elsewhere it is a plus, as in libpq.
        name, value = _in_todays_words(name, unquote(value, errors="strict"))
        (url.parameters if name in _PARAMETERS else url.server_settings)[name] = value
    return url


def _from_keywords(text: str) -> DatabaseUrl:
    url, start = DatabaseUrl(), 0
    while start < len(text) and (pair := _KEYWORD.match(text, start)):
        name, value = _in_todays_words(pair[1], re.sub(r"(?s)\\(.)", r"\1", pair[2] or pair[3] or ""))
        if name not in _PARAMETERS:
            break
        url.parameters[name], start = value, pair.end()
    if start < len(text):
        raise ClientConfigurationError(
            "each part must be a parameter of libpq's, as name=value. Quote a value that has spaces"
        )
    return url


def _in_todays_words(name: str, value: str) -> tuple[str, str]:
    if name == "requiressl":
        return "sslmode", "require" if value.startswith("1") else "prefer"
    if (name, value) == ("ssl", "true"):
        return "sslmode", "require"
    return "dbname" if name == "database" else name, value


def _from_service(service: str) -> dict[str, str]:
    """asyncpg would read the file too, but would skip the security options that it does not know."""
    files = [os.environ.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")]
    if folder := os.environ.get("PGSYSCONFDIR"):
        files.append(str(Path(folder, "pg_service.conf")))
    for file in files:
        services = configparser.ConfigParser(interpolation=None, delimiters="=", strict=False)
        try:
            services.read(file, encoding="utf-8")
        except (configparser.Error, UnicodeError):  # Its message would quote the line.
            raise ClientConfigurationError(f"the service file {file} is malformed") from None
        if services.has_section(service):
            if not services[service].keys() <= _PARAMETERS.keys():
                raise ClientConfigurationError(f"its service in {file} has a parameter that libpq lacks")
            return dict(services[service])
    raise ClientConfigurationError(f"its service is not in {' or '.join(files)}")
