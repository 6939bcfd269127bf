"""`flowc.lock`: what a build knows of tools and agent cards without asking a server.

Only `update` and `fetch` touch the network, and only `flowc lock` imports them.
"""

from flowc.ir.lock import FILE_NAME, Lock, SuppliedSchema, Tool
from flowc.ir.shape import Shape
from flowc.lock.read import read_lock

__all__ = ["FILE_NAME", "Lock", "Shape", "SuppliedSchema", "Tool", "read_lock"]
