"""The policy: its document, matching calls against it, limits and standing approvals."""
