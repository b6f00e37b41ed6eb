"""Starting, supervising and stopping the hub's processes."""
