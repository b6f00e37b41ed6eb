"""Holds, the scopes that they cover, and the verdicts that follow from them."""
