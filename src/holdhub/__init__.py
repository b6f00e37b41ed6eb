"""holdhub: an action queue between AI agents and the people who answer for them."""
