"""The HTTP and websocket endpoints."""
