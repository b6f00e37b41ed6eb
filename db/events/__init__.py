"""Reading events: the feed and the audit trail. Also notices, which are only events."""
