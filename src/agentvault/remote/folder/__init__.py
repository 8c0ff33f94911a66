"""One person's machines, kept in step through encrypted files in a folder that another program carries."""
