"""The sample store: a real MCP server with data of its own, in a child process."""

from chatapp.demo.store.process import SampleStore, StoreError

__all__ = ["SampleStore", "StoreError"]
