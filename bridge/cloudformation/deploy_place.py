"""Refuse a samconfig or a Git sync file that deploys to another region or account than the target's values are for."""

import os
from collections.abc import Iterator

from bridge.manifest.scope import Scope
from bridge.manifest.stack import Stack
from bridge.model.problems import Problem


def misplaced(stack: Stack, scope: Scope, given_profile: str | None) -> Iterator[Problem]:
    """`given_profile` is that of --profile."""
    place = {name: setting for content in stack.files.contents for name, setting in content.place.items()}
    target, environment = scope.target, scope.environment
    if (region := place.get("region")) and region.text != target.region:
        yield Problem(
            at=region.at,
            message=f"this deploys stack {stack.key} to {region.text}, and its values are for {target}",
            fix=f"remove `region` here, or give the stack `regions: [{region.text}]`; for a region's own options, "
            "put ${region} in `config_env` or `parameter_file`",
        )
    if not (profile := place.get("profile")):
        return
    own = scope.expand(environment.spec.profile or "", environment.at)
    read_with = given_profile or own or os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE")
    # Where the manifest names only the account, the copy's rules refuse a profile that leads to another.
    if profile.text not in (own, read_with or "default") and (own or not environment.spec.account):
        yield Problem(
            at=profile.at,
            message=f"this deploys stack {stack.key} with the profile {profile.text}, and {target.env} is read with "
            + (f"the profile {read_with}" if read_with else "the shell's credentials"),
            fix=f"give the environment {target.env} `profile: {profile.text}`, or remove `profile` here",
        )
