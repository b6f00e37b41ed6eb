"""Approvals and questions: raising, reading, settling and redeeming them."""
