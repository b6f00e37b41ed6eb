"""Migrations, backups, pruning and metrics."""
