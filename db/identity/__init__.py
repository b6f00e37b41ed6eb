"""How people and agents prove who they are: credentials, passwords and invitations."""
