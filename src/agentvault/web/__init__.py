"""The viewer: pages that are rendered here from the operations, with a little script and no build step."""
