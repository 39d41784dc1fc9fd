"""The records of a `status` report: a row for each value, with what each stack and root has of it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import Literal, get_args

from bridge.cloudformation.built_stack import Skipped
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.manifest import Target
from bridge.manifest.names import matches
from bridge.model.address import Address, Entry
from bridge.model.consumer import Consumer, Publisher
from bridge.model.source_matching import is_named_by
from bridge.resolve import Value
from bridge.resolve.usage import Usage
from bridge.resolve.value import text_and_items

StatusState = Literal["ok", "behind", "floating", "waiting", "not deployed", "unknown", "differs", "broken"]
STATES: tuple[StatusState, ...] = get_args(StatusState)  # from best to worst
Subject = Address | str  # what a row is about: a source, or the name of a literal, a default or an unknown reference


@dataclass(frozen=True, kw_only=True, slots=True)
class Observed:
    """The version and the text that AWS, the lock or a consumer shows of a value."""

    version: str | None = None
    value: str | None = None  # never a secret's

    @classmethod
    def of(cls, entry: Entry) -> "Observed":
        return cls(version=entry.version, value=text_and_items(entry)[0])


@dataclass(frozen=True, slots=True)
class Verdict:
    """A verdict is what one check found: a state, the reason for it, and the fix."""

    state: StatusState = "ok"
    note: str = ""
    fix: str = ""
    hold: str = ""  # the other way on, where the locked value may be the one that is wanted
    is_intended: bool = False  # it floats because `unpinned` says so
    is_incurable: bool = False  # it is unknown, and no edit would make it known

    @property
    def rank(self) -> tuple[bool, int, bool]:
        """A worse verdict has a higher rank."""
        return self.fails(strict=False), STATES.index(self.state), not self.is_intended

    def fails(self, *, strict: bool) -> bool:
        if self.state == "floating" or self.is_incurable:
            return strict and not self.is_intended
        return self.state not in ("ok", "behind", "waiting")


def unknowable(note: str) -> Verdict:
    """The verdict on what cannot be compared, whatever the user does."""
    return Verdict("unknown", note, is_incurable=True)


def worst(*verdicts: Verdict) -> Verdict:
    """Return the worst verdict. Of several that are as bad, the first gives the note and the fix."""
    return max(verdicts, key=lambda verdict: verdict.rank)


@dataclass(frozen=True, slots=True)
class ConsumerValue:
    """What one stack or root has of one value, and whether that is right."""

    subject: Subject
    verdict: Verdict = Verdict()
    _: KW_ONLY
    observed: Observed = Observed()
    versions: frozenset[str] = frozenset()  # those that a rollback of the deployed stack would read again
    needs_source: bool = False  # a deploy reads the subject from AWS itself, so it has to be there
    needs_version: bool = False  # its text does not show, so only a version elsewhere in the stack can confirm it
    skips: tuple[Skipped, ...] = ()
    aliases: tuple[str, ...] = ()
    floating_services: frozenset[str] = frozenset()  # ssm or ssm-secure, for each read that has no version


class AnyOf(Enum):
    """What an untraced parameter may hold, where no address can be named."""

    VALUES = auto()
    UNUSED_SECRETS = auto()


@dataclass(frozen=True, slots=True)
class UntracedParameter:
    """A deployed parameter that does not show which key gave it its value."""

    verdict: Verdict
    may_hold: Sequence[Subject | AnyOf]


@dataclass(frozen=True, kw_only=True, slots=True)
class ConsumerStatus:
    """The result of comparing one stack or root with what it should have."""

    usage: Usage
    values: Sequence[ConsumerValue] = ()
    verdict: Verdict = Verdict()
    is_deployed: bool = False  # and was read
    may_use_anything: bool = False  # what is deployed could not all be read, so no value can be ruled out
    untraced: Sequence[UntracedParameter] = ()
    redeploy: str = ""  # the command


@dataclass(frozen=True, kw_only=True, slots=True)
class Row:
    """A row is one value: what AWS and the lock have of it, and what each of its users has."""

    subject: Subject
    keys: Sequence[str] = ()
    aliases: Sequence[str] = ()  # other names that find it, such as a key that it once had
    path: "Row | None" = None  # the `ssm_path` that it is under
    is_secret: bool = False
    is_held: bool = False
    waits_for: Publisher | None = None
    aws: Observed | None = None
    lock: Observed | None = None
    verdict: Verdict = Verdict()  # on the lock and the source
    users: Mapping[Consumer, ConsumerValue] = field(default_factory=dict)

    @property
    def title(self) -> str:
        if self.keys or isinstance(self.subject, str):
            return ", ".join(self.keys) or str(self.subject)
        return ":".join(filter(None, (self.subject.name, self.subject.get("version"))))

    def is_named(self, pattern: str) -> bool:
        """Whether a KEY on the command line selects this row."""
        if isinstance(self.subject, Address) and is_named_by(self.subject, pattern):
            return True
        keys = (*self.keys, *self.aliases)
        return any(matches(key, pattern) for key in keys) or bool(self.path and self.path.is_named(pattern))

    @property
    def skips(self) -> list[tuple[Consumer, Skipped]]:
        return [(consumer, skip) for consumer, value in self.users.items() for skip in value.skips]

    @property
    def own_verdict(self) -> Verdict:
        """This is the verdict on the value itself, whatever is deployed."""
        return worst(self.verdict, *(skip_verdict(skip) for _, skip in self.skips))

    @property
    def state(self) -> StatusState:
        return worst(self.own_verdict, *(value.verdict for value in self.users.values())).state


@dataclass(frozen=True, kw_only=True, slots=True)
class TargetStatus:
    """The whole report on one target."""

    target: Target
    is_locked: bool
    rows: list[Row]
    consumers: dict[Consumer, Verdict]  # not ok where some or all of one could not be compared
    verdict: Verdict = Verdict()  # not ok where there is no consumer to compare

    def fails(self, *, strict: bool) -> bool:
        verdicts = (
            self.verdict,
            *self.consumers.values(),
            *(row.verdict for row in self.rows),
            *(skip_verdict(skip) for row in self.rows for _, skip in row.skips),
            *(value.verdict for row in self.rows for value in row.users.values()),
        )
        return any(verdict.fails(strict=strict) for verdict in verdicts)


def subject_of(value: Value) -> Subject:
    return value.address or value.key


def by_address(rows: Sequence[Row]) -> dict[Address, Row]:
    """Index the rows that have a source."""
    return {row.subject: row for row in rows if isinstance(row.subject, Address)}


def services_of(reference: str) -> frozenset[str]:
    """Return the SSM service of a dynamic reference, if its text shows one."""
    return frozenset(service for service in ("ssm", "ssm-secure") if reference.startswith(f"{{{{resolve:{service}:"))


def skip_verdict(skip: Skipped) -> Verdict:
    return Verdict("floating", f"{skip.at}: {skip.reason}", is_intended=skip.cause is SkipReason.UNPINNED)
