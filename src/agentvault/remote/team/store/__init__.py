"""The statements that read and write history and notes on the server."""
