"""`locks/<env>.<region>.json`: which version of each value a target uses."""

from bridge.lock.model import FORMAT, Lock, Previous, Version
from bridge.lock.storage import read_lock, render_lock

__all__ = ["FORMAT", "Lock", "Previous", "Version", "read_lock", "render_lock"]
