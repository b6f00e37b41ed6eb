"""Whether the settings can work for push."""

import ipaddress
from urllib.parse import urlsplit

from holdhub.app.settings import Settings
from holdhub.db.core.origins import origin_of


def contact(settings: Settings, public_url: str) -> str:
    """The contact address for push services. They require one, even if it reaches nobody."""
    origin = origin_of(public_url) or ""  # With no path, as pywebpush wants it.
    return settings.push_contact or (origin if origin.startswith("https:") else "mailto:nobody@localhost")


def problem(settings: Settings, public_url: str) -> str | None:
    if not public_url.startswith("https:"):
        return "Push cannot reach a phone until the hub has an https:// address. Set HUB_PUBLIC_URL to it."
    address = contact(settings, public_url)
    if _is_local(urlsplit(address).hostname or address.rpartition("@")[2]):
        return "Apple's push service refuses a local contact. Set HUB_PUSH_CONTACT to your e-mail address."
    return None


def _is_local(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return "." not in host or host.lower().endswith((".localhost", ".local"))
