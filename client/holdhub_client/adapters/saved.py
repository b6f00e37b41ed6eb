"""The state of a paused run, as it is saved or parked."""

import base64
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from holdhub_client.adapters.executions import Execution
from holdhub_client.records import Park, Request

_ADDITIONS = "mistakes", "paused"
_COMPRESS_FROM = 2**20
_WINDOW_BYTES = 16 * 2**20


@dataclass(frozen=True, slots=True)
class Saved:
    """It holds the requests themselves, so that a gate reworded during the wait finds the same items."""

    session: str
    run: str  # In the framework's own format.
    requests: dict[str, Mapping[str, Any]]  # By the call's id.
    mistakes: dict[str, str] = field(default_factory=dict)  # What to tell the model, by the call's id.
    paused: dict[str, Execution] = field(default_factory=dict)

    @classmethod
    def read(cls, state: str) -> Self:
        try:
            fields = json.loads(state)
            if "compressed" in fields:
                fields = json.loads(_decompressed(fields["compressed"]))
            paused = {name: Execution(**each) for name, each in dict(fields).get("paused", {}).items()}
            return cls(**{**fields, "paused": paused})
        except (TypeError, ValueError):
            raise ValueError("This is not a state that a GatedAgent saved, or it is cut short.") from None

    def text(self) -> str:
        """Empty additions are left out, so that a worker with an older client can read the usual state."""
        fields = asdict(self)
        return json.dumps({name: each for name, each in fields.items() if each or name not in _ADDITIONS})

    def asked(self) -> list[Request]:
        return [Request(fields) for fields in self.requests.values()]

    def parked(self) -> Park:
        """A state repeats each argument several times, so a large one fits the hub only if compressed."""
        state = self.text()
        if len(state) >= _COMPRESS_FROM:
            state = json.dumps({"compressed": _compressed(state)})
        return Park(state, self.asked())


def _compressed(state: str) -> str:
    import lzma  # Some builds of Python lack it. zlib's window is too small to see the repeats.

    options = {"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": min(len(state), _WINDOW_BYTES)}
    return base64.b64encode(lzma.compress(state.encode(), filters=[options])).decode()


def _decompressed(text: str) -> bytes:
    import lzma

    try:
        return lzma.decompress(base64.b64decode(text))
    except lzma.LZMAError as error:
        raise ValueError(error) from error
