"""Who is to be told, by web push and webhooks. The sender does the sending."""
