"""The sender as a child of `serve`."""

from holdhub.app.processes import children
from holdhub.app.sender import process

children.run(process.send)
