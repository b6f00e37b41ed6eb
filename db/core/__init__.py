"""What every subject builds on: the pool, transactions, locks, validation, errors and recording events."""
