"""Finding a Postgres server: the machine's if it fits, and otherwise conda-forge's."""

import glob
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from holdhub.app import conda
from holdhub.app.embedded import account, paths
from holdhub.db.core.errors import SetupError

OLDEST_VERSION = 14
DOWNLOADED_VERSION = 17
CHANNEL = "conda-forge"
# Where packages keep a server off the PATH: Debian, Red Hat, Homebrew on Arm and on Intel, Postgres.app.
PLACES = [
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
]


def find(home: Path, major: int | None = None) -> Path:
    """The folder of a server that the owner of `home` can run: of version `major`, if that matters."""
    for folder in _on_this_machine():
        found = version(folder, home)
        if found is not None and found >= OLDEST_VERSION and major in (None, found):
            return folder
    return _download(home, major or DOWNLOADED_VERSION)


def version(folder: Path, home: Path) -> int | None:
    """The major version of the server in `folder`, or None if there is none that runs."""
    if not os.access(folder / "initdb", os.X_OK):
        return None
    try:
        result = subprocess.run(
            [folder / "postgres", "--version"], capture_output=True, **account.process_options(home)
        )
    except OSError:
        return None
    match = re.search(rb"\(PostgreSQL\) (\d+)", result.stdout)
    return int(match[1]) if match else None


def _on_this_machine() -> Iterator[Path]:
    packaged = [folder for place in PLACES for folder in sorted(glob.glob(place), reverse=True)]
    for folder in [*os.get_exec_path(), *packaged]:
        # A link may stand for the server alone; its other programs are beside the real file.
        yield Path(os.path.realpath(Path(folder, "postgres"))).parent


def _download(home: Path, major: int) -> Path:
    advice = f"Install Postgres {major}, or set HUB_DATABASE_URL."
    prefix = paths.cache_dir() / f"postgresql-{major}"
    try:
        folder = conda.install(f"postgresql {major}.*", prefix, CHANNEL)
    except conda.InstallError as error:
        raise SetupError(f"No Postgres here fits, and downloading one failed ({error}). {advice}") from error
    if version(folder, home) != major:
        raise SetupError(f"The Postgres in {prefix} does not run. Delete it to download it again. {advice}")
    return folder
