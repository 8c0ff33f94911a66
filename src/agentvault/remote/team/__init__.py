"""What goes to a team's server, and what is fetched from it. The SQL is in `store/`."""
