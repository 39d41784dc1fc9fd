"""The stacks and roots of a target, and what each one reads."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from bridge.commands.session import Session
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.model.problems import Position, Problem, raise_any, suggest
from bridge.output.record import output_root, target_folder
from bridge.resolve import Outcome, Value, Values
from bridge.resolve.selection import selected_values

if TYPE_CHECKING:
    from bridge.cloudformation.build import BuiltStack

K = TypeVar("K")
T = TypeVar("T")


class Consumer(NamedTuple):
    kind: str  # stack or root
    key: str

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Chosen:
    """`--stack` and `--root`. With neither, every consumer is chosen."""

    stacks: Sequence[str] = ()
    roots: Sequence[str] = ()

    @property
    def is_all(self) -> bool:
        return not (self.stacks or self.roots)

    def lock_flags(self, overrides: Iterable[str] = ()) -> str:
        """The choice as `lock` takes it. `overrides` add nothing here: the session repeats the run's --set."""
        return " ".join(f"--{kind} {key}" for kind in ("stack", "root") for key in self._named(kind))

    def among(self, scope: Scope) -> list[Consumer]:
        return [each for each in consumers(scope) if self.is_all or each.key in self._named(each.kind)]

    def narrow(self, manifest: Manifest, targets: Sequence[Target]) -> list[Target]:
        """The targets that have a chosen consumer. Each name must be in one of them."""
        if self.is_all:
            return list(targets)
        manifest.check_names("stack", self.stacks, manifest.stacks)
        manifest.check_names("root", self.roots, manifest.roots)
        found = {target: self.among(Scope(manifest, target, str)) for target in targets}
        present = {consumer for among in found.values() for consumer in among}
        envs = " or ".join(map(str, targets))
        raise_any(
            Problem(
                at=Position(manifest.path),
                message=f"{kind} {key} is not in {envs}",
                fix="see its `environments` and `regions`",
            )
            for kind in ("stack", "root")
            for key in self._named(kind)
            if Consumer(kind, key) not in present
        )
        return [target for target, among in found.items() if among]

    def _named(self, kind: str) -> Sequence[str]:
        return self.stacks if kind == "stack" else self.roots


def consumers(scope: Scope) -> list[Consumer]:
    return [*(Consumer("stack", key) for key in scope.stack_keys), *(Consumer("root", key) for key in scope.root_keys)]


def build(
    session: Session, key: str, values: Values, *, overrides: Mapping[str, str], out: Path | None = None
) -> "BuiltStack":
    from bridge.cloudformation.build import build_stack

    folder = target_folder(output_root(session.manifest, out), values.target) / key
    with session.timed("reading and pinning templates"):
        return build_stack(values.scope.stack(key), values, session.templates, out_dir=folder, overrides=overrides)


def check_overrides(overrides: Mapping[str, str], declared: Collection[str]) -> None:
    raise_any(
        Problem(message=f"--set {name}: no template here has that parameter", fix=suggest(name, declared))
        for name in overrides
        if name not in declared
    )


def check_overrides_ahead(
    session: Session, targets: Sequence[Target], chosen: Chosen, overrides: Mapping[str, str]
) -> None:
    def declared(target: Target) -> set[str]:
        scope = Scope(session.manifest, target, session.source(target).account)
        stacks = (scope.stack(each.key) for each in chosen.among(scope) if each.kind == "stack")
        return {name for stack in stacks for name in session.templates.read(stack.template, stack.at).parameters}

    if overrides:
        check_overrides(overrides, {name for names in session.each(targets, declared) for name in names})


def root_values(key: str, values: Values) -> list[Value]:
    root = values.scope.root(key)
    return selected_values(values, root.keys, root.at)


def results(outcomes: Mapping[K, Outcome[T]]) -> dict[K, T]:
    """Every result, or every problem."""
    raise_any(problem for outcome in outcomes.values() for problem in outcome.notes.problems)
    return {name: outcome.result for name, outcome in outcomes.items() if outcome.result is not None}


def warnings_of(outcomes: Iterable[Outcome[object]]) -> list[Problem]:
    return list(dict.fromkeys(warning for outcome in outcomes for warning in outcome.notes.warnings))
