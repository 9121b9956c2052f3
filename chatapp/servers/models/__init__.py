from chatapp.servers.models.controls import Controls
from chatapp.servers.models.servers import Server, bare_token
from chatapp.servers.models.tools import Tool

__all__ = ["Controls", "Server", "Tool", "bare_token"]
