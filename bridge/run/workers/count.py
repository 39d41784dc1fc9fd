"""How many processes a run is worth."""

import os
from collections.abc import Sequence

from bridge.manifest import Target
from bridge.run.session import Session

_MAX_BY_DEFAULT = 8  # a container may see many more cores than it may use
_KEYS_LIKE_A_STACK = 50
_STACKS_IN_A_CDK_APP = 10  # a guess, since counting them means reading its assembly
_STACKS_FOR_A_WORKER = 250  # about a second's work, which pays for starting it


def worker_count(session: Session, targets: Sequence[Target]) -> int:
    """1 means that the main process does the work itself."""
    if session.settings.jobs:
        return min(session.settings.jobs, len(targets))
    manifest = session.manifest
    stacks = sum(_STACKS_IN_A_CDK_APP if each.spec.cdk else 1 for each in manifest.stacks.values())
    size = sum(stacks + len(manifest.keys[target.env]) // _KEYS_LIKE_A_STACK for target in targets)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min(cores, _MAX_BY_DEFAULT, len(targets), size // _STACKS_FOR_A_WORKER), 1)
