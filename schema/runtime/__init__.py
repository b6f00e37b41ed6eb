"""Running an operation: its context, limits and errors."""
