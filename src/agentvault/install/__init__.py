"""Adding Agent Vault to the coding clients' settings, and taking it out again.

Start with `clients/`, where one file for each client lists the entries that it needs. The kinds of entry are
in `entries.py` and `approvals.py`. `installer.py` applies them to the files, through the editors in
`jsonc.py`, `toml.py` and `yaml.py`. `workflows/` holds the prompts that every client gets, `bundles.py` makes
the Claude Code plugin and the Gemini CLI extension, `schedulers/` sets up the daily `sync`, and `probes.py`
tries an installation for `doctor`.
"""
