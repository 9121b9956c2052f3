"""Where a local server's program is looked for."""

import os
import shutil
import sys
from pathlib import Path

from chatapp.servers.models import Server


def environment(server: Server) -> dict[str, str]:
    # So that `python` is the one that runs Sayso, which has the MCP SDK.
    return {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]), **server.env}


def is_installed(server: Server) -> bool:
    command = Path(server.cwd, server.command) if os.sep in server.command else server.command
    return shutil.which(command, path=environment(server)["PATH"]) is not None
