"""GitHub Copilot CLI: a log of events for each session, which its subagents share."""
