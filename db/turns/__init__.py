"""Parking an agent's work, and leasing it to workers."""
