"""Approvals and questions."""
