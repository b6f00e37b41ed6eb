"""An additional server process of `serve --workers`, on the socket that its parent opened."""

import os
import socket

from holdhub.app.processes import children, server

listening = socket.socket(fileno=int(os.environ[server.SOCKET_VARIABLE]))
children.run(lambda settings, url: server.run_worker(settings, url, listening))
