"""A Terraform root that `init` has found, and that is run without Terragrunt."""

from dataclasses import dataclass, replace

from bridge.adoption.targets import Targets
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import REGION
from bridge.terraform.roots.environments import RootEnvironments
from bridge.terraform.roots.environments import env_variable_of as env_variable_of  # SHIM


@dataclass(frozen=True, kw_only=True, eq=False)
class FoundRoot(RootEnvironments):
    name: str

    def scopes(self, targets: Targets) -> dict[str, ModuleScope]:
        scopes = {}
        for env in self.own_envs or targets.common.regions:
            scope, regions = self.scope_in(env, targets.regions), self.regions(env, targets.regions)
            follows_target = len(regions) != 1 or targets.only_region(env)
            if self.region_variable and follows_target:
                scope = replace(scope, given={**scope.given, self.region_variable: REGION})
            scopes[env] = replace(scope, region=targets.only_region(env))
        return scopes
