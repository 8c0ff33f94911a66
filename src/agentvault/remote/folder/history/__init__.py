"""History through a folder. A session travels as *pieces*, each with the records that the folder lacked.

`pieces.py` is their form. `forgetting.py` runs first, then `receiving.py` and `sending.py`. `hiding.py`
carries a later redaction back into the pieces that were sent before it.
"""
