"""The HUB_* settings. A wrong value stops start-up, by name."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from holdhub.app.embedded import default_data_dir
from holdhub.db.allowances import Allowances
from holdhub.db.caps import Caps
from holdhub.db.errors import SetupError
from holdhub.db.origins import origin_of


@dataclass(frozen=True, slots=True)
class Settings:
    database_url: str | None
    direct_database_url: str | None
    data_dir: Path
    public_url: str | None
    allowed_origins: frozenset[str]
    outbound_allow: frozenset[str]
    push_contact: str | None
    metrics_token: str | None = field(repr=False)
    caps: Caps
    allowances: Allowances
    given: Mapping[str, str] = field(repr=False)  # The variables themselves, for child processes.

    def direct(self, database_url: str) -> str:
        """Where to listen and migrate, neither of which works through a pooler."""
        return self.direct_database_url or database_url


def load(environ: Mapping[str, str] = os.environ) -> Settings:
    data_dir = environ.get("HUB_DATA_DIR", "").strip()
    public_url = environ.get("HUB_PUBLIC_URL", "").strip()
    if "HUB_DIRECT_DATABASE_URL" in environ and "HUB_DATABASE_URL" not in environ:
        raise SetupError("HUB_DIRECT_DATABASE_URL is for use beside HUB_DATABASE_URL. Set both, or neither.")
    return Settings(
        database_url=_database_url(environ, "HUB_DATABASE_URL"),
        direct_database_url=_database_url(environ, "HUB_DIRECT_DATABASE_URL"),
        data_dir=Path(data_dir) if data_dir else default_data_dir(),
        public_url=_origin("HUB_PUBLIC_URL", public_url) if public_url else None,
        allowed_origins=_origins(environ, "HUB_ALLOWED_ORIGINS"),
        outbound_allow=_origins(environ, "HUB_OUTBOUND_ALLOW"),
        push_contact=_contact(environ, "HUB_PUSH_CONTACT"),
        metrics_token=_secret(environ, "HUB_METRICS_TOKEN"),
        allowances=Allowances(
            sockets=_cap(environ, "HUB_SOCKETS_PER_CREDENTIAL", Allowances().sockets),
            subscriptions=_cap(environ, "HUB_SUBSCRIPTIONS_PER_CREDENTIAL", Allowances().subscriptions),
            waits=_cap(environ, "HUB_WAITS_PER_CREDENTIAL", Allowances().waits),
        ),
        caps=Caps(
            items_per_agent=_cap(environ, "HUB_INBOX_ACTION_PER_AGENT", 100),
            items_per_workspace=_cap(environ, "HUB_INBOX_ACTION_PER_PROJECT", 1000),
            turns_per_agent=_cap(environ, "HUB_TURNS_PER_AGENT", 10_000),
        ),
        given={name: value for name, value in environ.items() if name.startswith("HUB_")},
    )


def _cap(environ: Mapping[str, str], name: str, default: int) -> int:
    value = environ.get(name, str(default)).strip()
    if not re.fullmatch(r"\d{1,9}", value):
        raise SetupError(f"{name} is {value!r}. Give a whole number, or 0 for no cap.")
    return int(value)


def _secret(environ: Mapping[str, str], name: str) -> str | None:
    value = environ.get(name, "").strip()
    if value and len(value) < 16:
        raise SetupError(f"{name} is too short to be a secret. Give at least 16 characters.")
    return value or None


def _contact(environ: Mapping[str, str], name: str) -> str | None:
    value = environ.get(name, "").strip()
    if mail := re.fullmatch(r"(?:mailto:)?\s*([^@\s:/]+@[^@\s/]+)", value, re.IGNORECASE):
        return f"mailto:{mail[1]}"
    if value and not (origin_of(value) or "").startswith("https:"):
        raise SetupError(f"{name} is {value!r}. Give an e-mail address or an https:// address.")
    return value or None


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
