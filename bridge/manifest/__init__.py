"""`params.yaml`: which values a system needs, and who uses them."""

from bridge.manifest.loading import find, load
from bridge.manifest.model import Manifest, Target

__all__ = ["Manifest", "Target", "find", "load"]
