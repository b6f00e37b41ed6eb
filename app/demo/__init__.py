"""`holdhub serve --demo`: a throwaway hub, with sample agents that use it as real ones would."""

import os
import tempfile

from holdhub.app.demo import host
from holdhub.app.embedded import signals
from holdhub.app.processes import server
from holdhub.app.settings import Settings

# Only the settings that say how the hub is reached. Above all, never the user's database or data folder.
_KEPT = ("HUB_PUBLIC_URL", "HUB_ALLOWED_ORIGINS", "HUB_PUSH_CONTACT")


def serve(address: str, port: int, *, sender: bool, workers: int) -> None:
    with signals.unwinding(), tempfile.TemporaryDirectory(prefix="holdhub-demo-") as folder:
        os.chmod(folder, 0o711)  # Under root, Postgres runs as another user.
        # The environment itself is changed, because the workers and the sender inherit it.
        for name in os.environ.keys() - _KEPT:
            if name.startswith("HUB_"):
                del os.environ[name]
        os.environ["HUB_DATA_DIR"] = folder
        server.serve(Settings(), address, port, sender=sender, workers=workers, background=host.run)
