"""The feed and notices."""
