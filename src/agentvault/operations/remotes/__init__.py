"""Adding remotes, and sharing projects with a team. Only a person does this, so none is a tool."""

# In the order of the help.
FILES = (
    "remote_add",
    "remote_list",
    "remote_remove",
    "remote_key",
    "remote_name",
    "remote_share",
    "remote_unshare",
    "remote_hold",
    "remote_setup",
    "remote_grant",
    "remote_revoke",
)
