"""Calls with the environment's settings, for programs that need no client of their own."""

from holdhub_client.hubs import Hub

_hub = Hub()
approve, ask, notify, checkpoint = _hub.approve, _hub.ask, _hub.notify, _hub.checkpoint
