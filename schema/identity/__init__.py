"""The caller's own account, and invitations."""
