"""Putting the right memory in front of an agent, unasked."""
