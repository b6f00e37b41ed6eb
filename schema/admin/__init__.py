"""Agents, accounts and workspaces, for those who administer them."""
