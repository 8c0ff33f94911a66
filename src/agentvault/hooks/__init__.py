"""The clients' hooks: an event comes in, and what the agent should know at that moment goes out."""
