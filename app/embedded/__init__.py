"""A real Postgres under the data directory, for a hub that was given no database."""

from holdhub.app.embedded.paths import default_data_dir
from holdhub.app.embedded.sharing import borrowed, exists, running

__all__ = ["borrowed", "default_data_dir", "exists", "running"]
