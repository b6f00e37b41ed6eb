"""Policies, and standing approvals."""
