"""The Python behind the commands in this folder. Setting up uses only the standard library."""
