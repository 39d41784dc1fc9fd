"""`locks/<env>.<region>.json`: which version of each value a target uses."""

from bridge.lock.model import FORMAT, Lock, Version
from bridge.lock.storage import read_lock, render_lock

__all__ = ["FORMAT", "Lock", "Version", "read_lock", "render_lock"]
