from bridge.terraform.lookups.find import KeepReason as Reason  # SHIM
from bridge.terraform.lookups.find import NotConverted as Failure  # SHIM

__all__ = ["Failure", "Reason"]  # SHIM
