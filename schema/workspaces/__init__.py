"""Workspaces, roles and members."""
