"""OpenClaw. Its sessions are pi's entries: in a database for each agent, and in earlier versions in files."""
