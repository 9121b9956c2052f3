"""Harnesses for the parsers that we wrote. `python -m tests.fuzz --help` says how to fuzz one.

Each module named in TARGETS has:

- `SEEDS`, inputs to start from, and `WORDS`, pieces worth splicing into them;
- `check(data)`, which raises if a property of the parser does not hold for these bytes;
- `read(text)`, which only parses, so that its cost can be measured;
- if it needs rows or servers, `prepared()`, a context manager in which the other two are called.
"""

TARGETS = ("pasted", "streams", "frames", "masking", "conditions", "gateway")
