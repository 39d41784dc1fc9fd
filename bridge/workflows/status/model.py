"""What `status` finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from bridge.address import Address, Entry
from bridge.manifest import Target
from bridge.manifest.names import matches
from bridge.values import Value
from bridge.values.value import text_and_items
from bridge.values.view import Notes
from bridge.workflows.consumers import Consumer

State = Literal["ok", "behind", "not deployed", "unknown", "differs", "broken"]
STATES: tuple[State, ...] = ("ok", "behind", "not deployed", "unknown", "differs", "broken")  # from best to worst
Subject = Address | str  # a name, for a `value:`, which has no address


@dataclass(frozen=True, kw_only=True, slots=True)
class Seen:
    """As much of a value as one place shows."""

    version: str | None = None
    value: str | None = None  # never a secret's

    @classmethod
    def of(cls, entry: Entry) -> "Seen":
        return cls(version=entry.version, value=text_and_items(entry)[0])


@dataclass(frozen=True, kw_only=True, slots=True)
class Verdict:
    state: State = "ok"
    note: str = ""
    fix: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Holding:
    """What one consumer holds of one value."""

    subject: Subject
    seen: Seen = field(default_factory=Seen)
    verdict: Verdict = field(default_factory=Verdict)


@dataclass(frozen=True, kw_only=True, slots=True)
class Look:
    """All that could be seen of one consumer."""

    notes: Notes
    holdings: Sequence[Holding] = ()
    verdict: Verdict = field(default_factory=Verdict)


@dataclass(kw_only=True, slots=True)
class Row:
    subject: Subject
    keys: list[str] = field(default_factory=list)
    path: "Row | None" = None  # the `ssm_path` that it is under
    is_secret: bool = False
    aws: Seen | None = None
    lock: Seen | None = None
    verdict: Verdict = field(default_factory=Verdict)  # on the lock and the source
    holdings: dict[Consumer, Holding] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return ", ".join(self.keys) or (self.subject if isinstance(self.subject, str) else self.subject.name)

    def is_named(self, pattern: str) -> bool:
        if isinstance(self.subject, Address) and fnmatchcase(self.subject.name, pattern):
            return True
        return any(matches(key, pattern) for key in self.keys) or bool(self.path and self.path.is_named(pattern))

    @property
    def state(self) -> State:
        return max((self.verdict.state, *(each.verdict.state for each in self.holdings.values())), key=STATES.index)


@dataclass(frozen=True, kw_only=True, slots=True)
class TargetStatus:
    target: Target
    is_locked: bool
    rows: list[Row]
    consumers: dict[Consumer, Verdict]  # not ok where nothing at all can be seen of one

    def fails(self, *, strict: bool) -> bool:
        failing = STATES[STATES.index("not deployed" if strict else "differs") :]
        states = (*(row.state for row in self.rows), *(verdict.state for verdict in self.consumers.values()))
        return any(state in failing for state in states)


def subject_of(value: Value) -> Subject:
    return value.address or value.key
