"""Exchanges with remotes: `folder/` joins one person's machines, and `team/` a team through PostgreSQL."""
