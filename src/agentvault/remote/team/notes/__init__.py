"""A shared project's notes and todos on the team's server.

`own` and `repository` find what the user has shared. `exchange` runs `sending` and `tracked` for
those, and `copies` for teammates' notes. `outgoing` takes out what must not leave, `incoming` checks what
arrives, and `todos` merges edits. `promptly` exchanges around a command, and `write_through` sends an edit
in the transaction that checks its claim.
"""
