"""People, workspaces, roles, members and their authorities."""
