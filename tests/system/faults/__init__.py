"""The seeded fault run, which `docs/contributing/faults.md` describes."""
