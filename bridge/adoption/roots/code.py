from bridge.terraform.roots.environments import RepositoryCode as Code  # SHIM

__all__ = ["Code"]  # SHIM
