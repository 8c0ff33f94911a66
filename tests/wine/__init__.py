"""Running the tests on Windows Python under Wine: `python3 run.py test-wine [ARGS]`.

`prefix.py` runs programs in a Wine prefix of our own, `set_up.py` fills it, and `git.py` gets it a git.
"""
