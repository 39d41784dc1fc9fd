"""The records of a manifest that has been read and checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from bridge import document
from bridge.manifest.environment_names import EnvironmentNames
from bridge.manifest.field_types import Section
from bridge.manifest.names import parameter_name_problem
from bridge.manifest.sections import Environment, LiteralBinding, RootSection, StackSection
from bridge.manifest.specs import Spec
from bridge.model.address import Address
from bridge.model.problems import BridgeError, Position, Problem, raise_any, suggest

if TYPE_CHECKING:
    from bridge.parameter_files.reading import ParameterFileReader

S = TypeVar("S", bound=Section, covariant=True)

Expand = Callable[[str, Position], str]
ExpandEach = Callable[[str | tuple[str, ...], Position], str | tuple[str, ...]]


class Target(NamedTuple):
    """A target is one environment in one region."""

    env: str
    region: str

    def __str__(self) -> str:
        return f"{self.env}/{self.region}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Declared(Generic[S]):
    """This holds a named section, and where each of its fields was written."""

    name: str
    spec: S
    at: Position
    fields: Mapping[str, document.Node]

    def at_field(self, field: str, member: str | None = None) -> Position:
        node = self.fields.get(field)
        if isinstance(node, document.Mapping) and member is not None:
            node = node.keys.get(member, node)
        return Position(self.at.file, node.line, node.column) if node else self.at


@dataclass(frozen=True, kw_only=True, eq=False)
class Manifest:
    path: Path
    max_rate: float | None
    names: EnvironmentNames
    # The next two list globs among their names, and a preview may be looked up in them.
    environments: Mapping[str, Declared[Environment]]  # with what they extend merged in
    keys: Mapping[str, Mapping[str, Declared[Spec]]]  # by environment, with its overrides applied
    stacks: Mapping[str, Declared[StackSection]]
    roots: Mapping[str, Declared[RootSection]]
    preview_problems: Callable[["Manifest", Sequence[str]], list[Problem]]  # the checks that need previews' names

    @property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def parameter_files(self) -> "ParameterFileReader":
        from bridge.parameter_files.reading import ParameterFileReader

        return ParameterFileReader()

    def lock_path(self, target: Target) -> Path:
        return self.folder / "locks" / f"{target.env}.{target.region}.json"

    def targets(self, envs: Sequence[str] = (), regions: Sequence[str] = ()) -> list[Target]:
        """Choose targets by environment and region.

        No `envs` means every environment but previews, and no `regions` all of theirs.
        """
        self._check_environments(envs)
        offered = self.targets_of(envs or self.names.exact)
        known = {target.region for target in offered}
        whose = " or ".join(envs) or ("any environment but previews" if self.names.globs else "any environment")
        raise_any(
            Problem(at=Position(self.path), message=f"{region} is not a region of {whose}", fix=suggest(region, known))
            for region in regions
            if region not in known
        )
        chosen = [target for target in offered if not regions or target.region in regions]
        raise_any(
            Problem(
                at=self.environments[env].at,
                message=f"{env} is not in {' or '.join(regions)}",
                fix="add one of its regions with --region, or leave it out",
            )
            for env in envs
            if all(target.env != env for target in chosen)
        )
        return chosen

    def targets_of(self, envs: Iterable[str]) -> list[Target]:
        """Unlike `targets`, this checks nothing. A glob gives targets whose `${env}` is the glob."""
        return [
            Target(env, region)
            for env in dict.fromkeys(envs)
            for region in dict.fromkeys(self.environments[env].spec.regions)
        ]

    def regions_of(self, env: str) -> Sequence[str]:
        """Return an environment's regions. A name that means no environment has none."""
        entry = self.names.find(env)
        return () if entry is None else self.environments[entry].spec.regions

    def has_target(self, target: Target) -> bool:
        return target.region in self.regions_of(target.env)

    def locked_previews(self) -> list[str]:
        """Return the previews that have a lock file."""
        locks = sorted(self.folder.glob("locks/*.*.json"))
        targets = (Target(*path.stem.split(".", 1)) for path in locks)
        envs = (target.env for target in targets if self.has_target(target))
        return [env for env in dict.fromkeys(envs) if env not in self.names.exact]

    def _check_environments(self, envs: Sequence[str]) -> None:
        problems: list[Problem] = []
        for env in envs:
            try:
                self.names.entry(env)
            except BridgeError as cause:
                problems += cause.problems
        raise_any(problems)
        if previews := [env for env in envs if env not in self.names.exact]:
            raise_any(self.preview_problems(self, previews))

    def check_names(self, what: str, names: Sequence[str], known: Mapping[str, object]) -> None:
        raise_any(
            Problem(at=Position(self.path), message=f"there is no {what} named {name}", fix=suggest(name, known))
            for name in names
            if name not in known
        )


def key_name_problem(declared: Declared[Spec], address: Address) -> Problem | None:
    """Return the problem with a key's address, at the line that names it."""
    problem = parameter_name_problem(address.kind, address.name)
    return problem and replace(
        problem, at=declared.at_field(address.kind), message=f"{declared.name}: {problem.message}"
    )


@dataclass(frozen=True, kw_only=True, slots=True)
class Binding:
    """A binding gives a stack's parameter or a root's variable a key, one field of a key, or a literal."""

    at: Position
    key: str | None = None
    field: str | None = None
    literal: str | tuple[str, ...] | None = None


def bindings_of(
    consumer: Declared[Section],
    field: str,
    written: Mapping[str, str | LiteralBinding],
    expand: Expand,
    expand_each: ExpandEach,
) -> dict[str, Binding]:
    def binding(given: str | LiteralBinding, at: Position) -> Binding:
        if isinstance(given, LiteralBinding):
            return Binding(literal=expand_each(given.value, at), at=at)
        key, _, part = expand(given, at).partition(".")
        return Binding(key=key, field=part or None, at=at)

    return {name: binding(given, consumer.at_field(field, name)) for name, given in written.items()}
