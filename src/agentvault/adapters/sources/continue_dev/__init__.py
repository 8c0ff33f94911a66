"""Continue, whose editor extensions and command line keep each session in one JSON document."""
