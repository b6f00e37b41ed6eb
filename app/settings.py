"""The HUB_* settings. A wrong value stops start-up, by name."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from holdhub.app.embedded import default_data_dir
from holdhub.db.caps import Caps
from holdhub.db.errors import SetupError

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class Settings:
    database_url: str | None
    data_dir: Path
    public_url: str | None
    allowed_origins: frozenset[str]
    caps: Caps


def load(environ: Mapping[str, str] = os.environ) -> Settings:
    data_dir = environ.get("HUB_DATA_DIR", "").strip()
    public_url = environ.get("HUB_PUBLIC_URL", "").strip()
    return Settings(
        database_url=_database_url(environ, "HUB_DATABASE_URL"),
        data_dir=Path(data_dir) if data_dir else default_data_dir(),
        public_url=_origin("HUB_PUBLIC_URL", public_url) if public_url else None,
        allowed_origins=_origins(environ, "HUB_ALLOWED_ORIGINS"),
        caps=Caps(
            items_per_agent=_cap(environ, "HUB_INBOX_ACTION_PER_AGENT", 100),
            items_per_workspace=_cap(environ, "HUB_INBOX_ACTION_PER_PROJECT", 1000),
            turns_per_agent=_cap(environ, "HUB_TURNS_PER_AGENT", 10_000),
        ),
    )


def origin_of(url: str) -> str | None:
    """The origin as a browser writes it, if this is an HTTP address."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or "@" in parts.netloc:
            return None
        host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
        port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    except ValueError:
        return None
    return f"{parts.scheme}://{host}{port}" if re.fullmatch(r"[\w.:\[\]-]+", host) else None


def _cap(environ: Mapping[str, str], name: str, default: int) -> int:
    value = environ.get(name, str(default)).strip()
    if not re.fullmatch(r"\d{1,9}", value):
        raise SetupError(f"{name} is {value!r}. Give a whole number, or 0 for no cap.")
    return int(value)


def _database_url(environ: Mapping[str, str], name: str) -> str | None:
    if name not in environ:
        return None
    # An empty value is more likely a secret that failed to load than a wish for a new, empty database.
    url = environ[name].strip()
    if not url.startswith(("postgres://", "postgresql://")):
        raise SetupError(f"{name} must look like postgresql://user:password@host/database, or be unset.")
    return url


def _origin(name: str, value: str) -> str:
    origin = origin_of(value)
    if origin is None or any(urlsplit(value.strip().rstrip("/"))[2:]):
        raise SetupError(
            f"{name} has {value.strip()!r}. Give an origin with no path, like https://hub.example.com."
        )
    return origin


def _origins(environ: Mapping[str, str], name: str) -> frozenset[str]:
    return frozenset(_origin(name, value) for value in environ.get(name, "").split(",") if value.strip())
