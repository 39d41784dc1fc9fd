"""A repository's Terraform code, and the other files that evaluating it may read."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.hcl.module import Module
from bridge.terraform.lookups.addresses import read_data


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Code:
    modules: Mapping[Path, Module]  # by folder
    top: Path | None = None
    files: Container[Path] = ()  # those that git does not ignore

    def may_read(self, path: Path) -> bool:
        """A file that git ignores is one machine's, and may hold secrets."""
        return self.top is not None and path.is_relative_to(self.top) and (path in self.files or not path.exists())

    def scope(self, root: Module, env: str) -> ModuleScope:
        return ModuleScope(
            module=root, root=root.folder, env=env, modules=self.modules, may_read=self.may_read, read_data=read_data
        )


NO_CODE = Code(modules={})
