"""A pytest plugin for testing an agent's approved and denied paths."""
