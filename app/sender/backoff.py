"""How long to wait before retrying a receiver that failed."""

import random
import time
from email.utils import parsedate_to_datetime

from holdhub.db.core.timings import Timings

_MAX_SECONDS = 600
_MAX_RETRY_AFTER = 86_400


def seconds(timings: Timings, failures_before: int, retry_after: str | None = None) -> float:
    delay: float = min(timings.first_backoff * 2 ** min(failures_before, 20), _MAX_SECONDS)
    return max(delay * random.uniform(0.75, 1), min(_parse_retry_after(retry_after or ""), _MAX_RETRY_AFTER))


def _parse_retry_after(retry_after: str) -> float:
    """The header holds either seconds or a date."""
    try:
        if retry_after.strip().isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
