"""Notifications between processes, and waiting for a change."""
