"""Lists of models' names, as people type them."""

import re
from collections.abc import Collection


def read(text: str, known: Collection[str] = ()) -> list[str]:
    """Lines, commas and semicolons part names. A name can hold spaces, and one that is known can hold anything."""
    names = []
    for line in map(str.strip, text.split("\n")):
        if line in known:
            names.append(line)
            continue
        for part in re.split("[,;]", line):
            name = part.strip().strip("\"'`").strip()
            if name not in known and all(word in known for word in name.split()):
                names += name.split()
            else:
                names.append(name)
    return list(dict.fromkeys(names))
