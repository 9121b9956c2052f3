"""Advancing a turn. Start reading at `advance.py`."""
