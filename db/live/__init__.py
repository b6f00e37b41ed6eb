"""What a process keeps current for its connected clients: badges, presence and revocations."""
