"""Reading teammates' sessions, which stay on the server."""
