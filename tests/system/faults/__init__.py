"""The seeded fault run, which `docs/faults.md` describes."""
