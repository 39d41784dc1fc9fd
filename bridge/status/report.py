"""The records of a `status` report: a row for each value, with a holding for each consumer of it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import Literal, get_args

from bridge.cloudformation.built_stack import Skipped
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.estate.consumers import Consumer
from bridge.manifest import Target
from bridge.manifest.key_names import matches
from bridge.model.address import Address, Entry
from bridge.resolve import Value
from bridge.resolve.value import text_and_items
from bridge.resolve.values import Usage

StatusState = Literal["ok", "behind", "not deployed", "floating", "unknown", "differs", "broken"]
STATES: tuple[StatusState, ...] = get_args(StatusState)  # from best to worst
Subject = Address | str  # a name or a text, for what has no address


@dataclass(frozen=True, kw_only=True, slots=True)
class Observed:
    """What AWS, the lock or a consumer shows of a value."""

    version: str | None = None
    value: str | None = None  # never a secret's

    @classmethod
    def of(cls, entry: Entry) -> "Observed":
        return cls(version=entry.version, value=text_and_items(entry)[0])


@dataclass(frozen=True, slots=True)
class Verdict:
    state: StatusState = "ok"
    note: str = ""
    fix: str = ""
    is_intended: bool = False  # it floats because `unpinned` says so

    @property
    def rank(self) -> tuple[int, bool]:
        """The higher, the worse."""
        return STATES.index(self.state), not self.is_intended

    def fails(self, *, strict: bool) -> bool:
        threshold = STATES.index("not deployed" if strict else "differs")
        return not self.is_intended and STATES.index(self.state) >= threshold


def worst(*verdicts: Verdict) -> Verdict:
    """The first of the worst."""
    return max(verdicts, key=lambda verdict: verdict.rank)


@dataclass(slots=True)
class Holding:
    """What one stack or root holds of one value, and whether that is right."""

    subject: Subject
    verdict: Verdict = Verdict()
    _: KW_ONLY
    observed: Observed = Observed()
    versions: frozenset[str] = frozenset()  # those that a rollback of the deployed stack would read again
    needs_source: bool = False  # a deploy reads the subject from AWS itself, so it has to be there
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
    usage: Usage
    holdings: Sequence[Holding] = ()
    verdict: Verdict = Verdict()
    is_deployed: bool = False  # and was read
    may_use_anything: bool = False  # what is deployed could not all be read, so no value can be ruled out
    untraced: Sequence[UntracedParameter] = ()
    redeploy: str = ""  # the command


@dataclass(kw_only=True, slots=True)
class Row:
    subject: Subject
    keys: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)  # other names that find it, such as a key that it once had
    path: "Row | None" = None  # the `ssm_path` that it is under
    is_secret: bool = False
    is_held: bool = False
    is_compared: bool = True  # False where `--pins-only` has no version to ask AWS for
    aws: Observed | None = None
    lock: Observed | None = None
    verdict: Verdict = Verdict()  # on the lock and the source
    holdings: dict[Consumer, Holding] = field(default_factory=dict)

    @property
    def title(self) -> str:
        if self.keys or isinstance(self.subject, str):
            return ", ".join(self.keys) or str(self.subject)
        return ":".join(filter(None, (self.subject.name, self.subject.get("version"))))

    def is_named(self, pattern: str) -> bool:
        if isinstance(self.subject, Address) and fnmatchcase(self.subject.name, pattern):
            return True
        names = (*self.keys, *self.aliases)
        return any(matches(name, pattern) for name in names) or bool(self.path and self.path.is_named(pattern))

    @property
    def skips(self) -> list[tuple[Consumer, Skipped]]:
        return [(consumer, skip) for consumer, holding in self.holdings.items() for skip in holding.skips]

    @property
    def own_verdict(self) -> Verdict:
        """The verdict on the value itself, whatever is deployed."""
        return worst(self.verdict, *(skip_verdict(skip) for _, skip in self.skips))

    @property
    def state(self) -> StatusState:
        return worst(self.own_verdict, *(each.verdict for each in self.holdings.values())).state


@dataclass(frozen=True, kw_only=True, slots=True)
class TargetStatus:
    target: Target
    is_locked: bool
    rows: list[Row]
    consumers: dict[Consumer, Verdict]  # not ok where some or all of one could not be compared

    def fails(self, *, strict: bool) -> bool:
        verdicts = (
            *self.consumers.values(),
            *(row.own_verdict for row in self.rows),
            *(holding.verdict for row in self.rows for holding in row.holdings.values()),
        )
        return any(verdict.fails(strict=strict) for verdict in verdicts)


def subject_of(value: Value) -> Subject:
    return value.address or value.key


def services_of(reference: str) -> frozenset[str]:
    """The SSM service of a dynamic reference, if its text shows one."""
    return frozenset(each for each in ("ssm", "ssm-secure") if reference.startswith(f"{{{{resolve:{each}:"))


def skip_verdict(skip: Skipped) -> Verdict:
    return Verdict("floating", f"{skip.at}: {skip.reason}", is_intended=skip.cause is Reason.UNPINNED)
