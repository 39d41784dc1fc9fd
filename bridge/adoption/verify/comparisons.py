"""What `init --verify` finds for one parameter or look-up in one target."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from bridge.model.problems import Position


class Agreement(Enum):
    """Whether the manifest gives what the files give."""

    SAME = "same"
    DIFFERS = "differs"
    UNKNOWN = "unknown"  # one side has no value to compare


@dataclass(frozen=True, kw_only=True, slots=True)
class Comparison:
    """One value in one target, as the repository's files give it and as the manifest does."""

    kind: Literal["stack", "root"]
    consumer: str
    env: str | None  # None where it holds for all
    region: str | None
    name: str  # of the parameter or the data source
    outcome: Agreement
    in_files: str | None = None  # both are as they may be shown, so never a secret
    in_manifest: str | None = None
    reason: str | None = None  # why it is unknown, or what differs where the two texts do not tell
    at: Position | None = None


def has_agreement(comparisons: Iterable[Comparison]) -> bool:
    return any(comparison.outcome is Agreement.SAME for comparison in comparisons)


def has_difference(comparisons: Iterable[Comparison]) -> bool:
    return any(comparison.outcome is Agreement.DIFFERS for comparison in comparisons)
