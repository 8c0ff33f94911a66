"""Going on with a stored session in a client: in its own if that still has it, or else with a handoff."""
