"""The processes: command line, settings, HTTP server and embedded Postgres."""
