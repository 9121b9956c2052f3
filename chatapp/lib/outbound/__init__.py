"""The one place that makes clients for the world outside.

`proxies` says which way a connection goes, and `chatapp.lib.tls` whom it trusts. The other modules apply both to one
library each, since every library reads the environment in a way of its own.
"""
