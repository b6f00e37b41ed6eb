"""The `holdhub` command."""
