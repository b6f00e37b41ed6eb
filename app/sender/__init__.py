"""The sender: a process that works from rows in Postgres, so that no request waits for the outside world."""
