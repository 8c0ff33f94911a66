"""What each coding client needs to have installed: our server, hooks and workflows.

To add a client:

1. Write `install/clients/NAME.py` with a `CLIENT`, which `base.py` describes. `cursor.py` is a short example.
2. Add its name to `_NAMES` in `install/clients/registry.py`.
3. To read the client's history as well, add a reader of the same name in `adapters/sources/`.
"""
