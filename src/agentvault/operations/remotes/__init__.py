"""Adding remotes, and sharing projects with a team. Only a person does this, so none is a tool."""

# In the order of the help.
FILES = (
    "remote_add",
    "remote_list",
    "remote_remove",
    "remote_key",
)
