"""The tables, and each operation as one transaction with its permission check."""
