"""What the user asked of a run, apart from the manifest."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from bridge.model.problems import error

_TRUE, _FALSE = ("1", "true", "yes"), ("", "0", "false", "no")


@dataclass(frozen=True, kw_only=True, slots=True)
class RunSettings:
    """Plain data, so that it can be sent to another process."""

    manifest: str | None = None  # as the user named it; None for the nearest one
    profile: str | None = None  # replaces each environment's own, and "" stands for none
    overrides: Mapping[str, str] = field(default_factory=dict)  # --set
    frozen: bool = False
    max_rate: float | None = None
    jobs: int | None = None  # None lets the size of the work decide
    account: str | None = None  # the account that Terraform's provider uses
    has_several_targets: bool = False


def is_frozen_by_environment() -> bool:
    return is_true(os.environ.get("PARAMBRIDGE_FROZEN", ""), "PARAMBRIDGE_FROZEN")


def is_true(text: str, name: str) -> bool:
    """A mistyped switch must not pass for "off"."""
    if text.lower() not in (*_TRUE, *_FALSE):
        raise error(f"{name} must be true or false, not {text!r}", fix="use true, false, 1 or 0")
    return text.lower() in _TRUE
