"""Kiro, which has three stores: the CLI's logs, its classic database, and the folders of the newer engine."""
