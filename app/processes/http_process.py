"""A further server process of `serve --workers`, on the socket that its parent opened."""

import os
import socket

from holdhub.app import children, server

children.run(
    lambda chosen, url: server.work(chosen, url, socket.socket(fileno=int(os.environ[server.SOCKET])))
)
