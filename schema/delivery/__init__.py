"""Web push and webhooks."""
