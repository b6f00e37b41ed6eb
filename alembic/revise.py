"""Draft the next migration from the declared tables: `python alembic/revise.py "What it adds"`."""

import asyncio
import sys
import tempfile
from pathlib import Path

from alembic import command
from alembic.config import Config

from holdhub.app import embedded
from holdhub.db.upkeep import migrations


def revise(config: Config) -> None:
    command.upgrade(config, "head")
    number = len(list((Path(__file__).parent / "versions").glob("*.py"))) + 1
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, embedded.borrowed(Path(folder) / "hub") as url:
        asyncio.run(migrations.with_alembic(url, revise))
