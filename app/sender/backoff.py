"""How long to leave a receiver alone after it failed."""

import random
import time
from email.utils import parsedate_to_datetime

_FIRST_SECONDS = 2
_LONGEST_SECONDS = 600
_LONGEST_ASKED = 86_400


def seconds(failures_before: int, retry_after: str | None = None) -> float:
    own: float = min(_FIRST_SECONDS * 2 ** min(failures_before, 20), _LONGEST_SECONDS)
    return max(own * random.uniform(0.75, 1), min(_asked(retry_after or ""), _LONGEST_ASKED))


def _asked(retry_after: str) -> float:
    """The header holds either seconds or a date."""
    try:
        if retry_after.strip().isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
