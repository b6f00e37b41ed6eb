"""Where things are kept.

platformdirs would move existing data: it has other folders for root, and follows XDG_DATA_HOME on macOS.
"""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

_MACOS = sys.platform == "darwin"


@dataclass(frozen=True)
class Layout:
    """The files in a data directory."""

    root: Path

    @property
    def home(self) -> Path:
        """All that Postgres may write: its cluster and its socket. Closed to everyone else."""
        return self.root / "postgres"

    @property
    def cluster(self) -> Path:
        return self.home / "data"

    @property
    def pid_file(self) -> Path:
        return self.cluster / "postmaster.pid"

    @property
    def log(self) -> Path:
        return self.root / "postgres.log"

    def lock(self, name: str) -> Path:
        return self.root / f"{name}.lock"


def default_data_dir() -> Path:
    """This user's data directory. Root's is outside its home, which Postgres's user cannot enter."""
    if os.geteuid() == 0:
        return Path("/Library/Application Support/holdhub" if _MACOS else "/var/lib/holdhub")
    if _MACOS:
        return Path.home() / "Library/Application Support/holdhub"
    return _xdg("XDG_DATA_HOME", ".local/share")


def cache_dir() -> Path:
    """Where downloaded programs go."""
    if os.geteuid() == 0:
        # Not /Library/Caches: anyone can write there, and so could choose what is run.
        return Path("/Library/holdhub" if _MACOS else "/var/cache/holdhub")
    if _MACOS:
        return Path.home() / "Library/Caches/holdhub"
    return _xdg("XDG_CACHE_HOME", ".cache")


def _xdg(variable: str, default: str) -> Path:
    chosen = Path(os.environ.get(variable, ""))
    return (chosen if chosen.is_absolute() else Path.home() / default) / "holdhub"
