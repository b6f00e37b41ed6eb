"""The sender as a child of `serve`, which has migrated the database already."""

import sys

from holdhub.app import children, logs, settings
from holdhub.app.sender import process
from holdhub.db.errors import HubError

logs.configure()
children.end_with_parent()
chosen = settings.load()
assert chosen.database_url
try:
    process.send(chosen, chosen.database_url)
except HubError as error:
    sys.exit(str(error))
