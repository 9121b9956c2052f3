from chatapp.servers.models.accounts import Account, KeptSession, OAuthRecord
from chatapp.servers.models.controls import Controls, RemovedServer
from chatapp.servers.models.credentials import bare_token
from chatapp.servers.models.previews import DeclaredPreview
from chatapp.servers.models.servers import Server
from chatapp.servers.models.tools import Tool

__all__ = [
    "Account",
    "Controls",
    "DeclaredPreview",
    "KeptSession",
    "OAuthRecord",
    "RemovedServer",
    "Server",
    "Tool",
    "bare_token",
]
