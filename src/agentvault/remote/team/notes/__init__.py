"""A shared project's notes and todos on the team's server.

`exchange` runs `sending` for the user's own notes and `copies` for teammates'. `outgoing` takes out what must
not leave, `incoming` checks what arrives, and `todos` merges edits. `promptly` exchanges around a command,
and `write_through` sends an edit in the transaction that checks its claim.
"""
