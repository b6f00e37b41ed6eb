"""The processes: command line, settings, HTTP server and embedded Postgres."""

import gc

# Set here so that every process has it before its imports. At Python's default of 700 objects, collecting
# garbage is a sixth of each start, and scans every socket during a fan-out.
gc.set_threshold(50_000, 10, 10)
