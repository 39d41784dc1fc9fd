"""`locks/<env>.<region>.json`: which version of each value a target uses."""

from bridge.lock.model import Lock
from bridge.lock.storage import read_lock, render_lock

__all__ = ["Lock", "read_lock", "render_lock"]
