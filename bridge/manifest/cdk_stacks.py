"""Choose the stacks of a cloud assembly that an entry with `cdk` stands for in one target."""

import re
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from bridge.cdk.model import CdkStack, StackArtifact
from bridge.cdk.reading import read_assets, read_stacks
from bridge.manifest.model import Declared, Manifest, Target
from bridge.manifest.sections import StackSection
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any, suggest

T = TypeVar("T")
_read: WeakKeyDictionary[Manifest, dict[object, object]] = WeakKeyDictionary()  # a run loads its manifest once
_reading = threading.Lock()

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_SPELLINGS = {"development": "dev", "testing": "test", "stg": "staging", "prd": "prod", "production": "prod"}
# In one name alone, such a word may mean something else. It counts where it is all that two names differ in.
_USUAL = ("dev", "test", "qa", "uat", "sandbox", "stage", "staging", "pre prod", "preprod", "non prod", "prod", "live")


@dataclass(frozen=True, kw_only=True, slots=True)
class Selection:
    """A selection holds the CDK stacks that a target takes, by display name."""

    stacks: dict[str, StackArtifact]
    of_other_accounts: dict[str, Problem]

    def stack(self, name: str, *, at: Position) -> StackArtifact:
        if name in self.of_other_accounts:
            raise BridgeError(self.of_other_accounts[name])
        if name not in self.stacks:
            raise error(f"the assembly has no stack {name!r} here", at=at, fix=suggest(name, self.stacks))
        return self.stacks[name]


def select_stacks(
    manifest: Manifest,
    entry: Declared[StackSection],
    target: Target,
    *,
    folder: Path,
    globs: tuple[str, ...],
    account: Callable[[], str],
) -> Selection:
    """Choose the target's stacks from the assembly.

    `account` is called only if a stack names one. Where it is not known, every account fits.
    """
    at = entry.at_field("select" if globs else "cdk")
    if HOLE in "".join((str(folder), *globs)):
        message = f"the stacks of {entry.name} depend on the account, which is not known without AWS"
        raise error(message, at=at, fix=f"give {target.env} an `account`")
    stacks = stacks_in(manifest, entry, folder)
    regions = set(manifest.environments[target.env].spec.regions)
    regions &= set(entry.spec.regions or regions)
    found, of_other_accounts, misfits = {}, {}, []

    def misfit(stack: StackArtifact, its: str | None, ours: str, fix: str) -> Problem:
        message = f"the stack {stack.display_name} is for {its}, but {target.env} is {ours}"
        misfits.append(Problem(at=at, message=message, fix=fix))
        return misfits[-1]

    for stack in _matching(stacks, entry, globs):
        if stack.region not in (None, target.region):
            if stack.region not in regions:  # or else another target of this environment takes it
                fix = f"leave it out with `select`, or add {stack.region} to the regions of {target.env}"
                misfit(stack, stack.region, f"in {', '.join(sorted(regions))}", fix)
        elif stack.account and account() not in (HOLE, stack.account):
            fix = "leave it out with `select`, or synthesize it for this account"
            problem = misfit(stack, f"account {stack.account}", f"account {account()}", fix)
            of_other_accounts[stack.display_name] = problem
        else:
            found[stack.display_name] = stack
    raise_any(misfits if globs else ())
    if not found:
        fix = f"synthesize one for it, or limit {entry.name} with `environments` and `regions`"
        raise BridgeError(Problem(at=at, message=f"no stack of {entry.name} fits {target}", fix=fix), *misfits)
    # Without the account, it is not known which of the stacks that name one the target takes.
    taken = [stack for stack in found.values() if not stack.account or account() == stack.account]
    if why := not globs and _why_several_environments(taken, target.env, manifest.names.exact):
        how = 'as in `select: ["*-${env}"]`'
        if not any(name.endswith(f"-{target.env}") for name in found):
            how = 'as in `select: ["*${stage}*"]`, where `stage` in each environment\'s `vars` is its part of the names'
        raise error(
            f"{entry.name} has no `select`, so {target.env} would take every stack, but {why}",
            at=at,
            fix=f'say which to take, {how}; or write `select: ["*"]` if all are meant',
        )
    return Selection(stacks=found, of_other_accounts=of_other_accounts)


def stacks_in(manifest: Manifest, entry: Declared[StackSection], folder: Path) -> list[StackArtifact]:
    return _once(manifest, folder, lambda: read_stacks(folder, entry.at_field("cdk")))


def with_assets(manifest: Manifest, stack: StackArtifact) -> CdkStack:
    return _once(manifest, stack, lambda: read_assets(stack))


def _matching(
    stacks: list[StackArtifact], entry: Declared[StackSection], globs: tuple[str, ...]
) -> list[StackArtifact]:
    names = [stack.display_name for stack in stacks]
    if not globs:
        stages = {stack.stage: stack.display_name.rpartition("/")[0] for stack in stacks if stack.stage.parent}
        if len(stages) > 1:
            raise error(
                f"the assembly of {entry.name} has several stages: {', '.join(stages.values())}",
                at=entry.at_field("cdk"),
                fix=f'say which to take, as in `select: ["{next(iter(stages.values()))}/*"]`; it may hold variables',
            )
        return stacks
    raise_any(
        Problem(
            at=entry.at_field("select"), message=f"no stack of the assembly matches {glob}", fix=suggest(glob, names)
        )
        for glob in globs
        if not any(_matches(name, glob) for name in names)
    )
    return [stack for stack in stacks if any(_matches(stack.display_name, glob) for glob in globs)]


def _matches(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob)


def _once(manifest: Manifest, key: object, read: Callable[[], T]) -> T:
    with _reading:
        known = _read.setdefault(manifest, {})
        if key not in known:
            known[key] = read()
        return cast(T, known[key])


def _why_several_environments(stacks: Sequence[StackArtifact], env: str, envs: Collection[str]) -> str | None:
    """Return why these are not all stacks of `env`, or None. `envs` are the manifest's."""
    named = {words: name for name in (*envs, env) if (words := _words(name))}
    markers = sorted({*named, *map(_words, _USUAL)}, key=lambda words: (-len(words), words))
    seen: dict[Words, tuple[str, set[Words]]] = {}
    foreign = None
    for stack in stacks:
        rest, found = _without_markers(_words(stack.display_name), markers)
        twin, its = seen.setdefault(rest, (stack.display_name, found))
        if its != found:
            return f"{twin} and {stack.display_name} look like one stack in two environments"
        told = {named[words] for words in found | _without_markers(_words(stack.name), markers)[1] if words in named}
        if told and env not in told:
            foreign = foreign or f"{stack.display_name} looks like a stack of {min(told)}"
    return foreign


def _words(name: str) -> Words:
    """
    >>> _words("Production/myAPI-2")
    ('prod', 'my', 'api', '2')
    """
    return tuple(_SPELLINGS.get(word, word) for word in map(str.lower, _WORD.findall(name)))


def _without_markers(words: Words, markers: Iterable[Words]) -> tuple[Words, set[Words]]:
    """Return the other words, and the markers that were among them."""
    text, found = f" {' '.join(words)} ", set()
    for marker in markers:
        if (spelled := f" {' '.join(marker)} ") in text:
            text = text.replace(spelled, " ")
            found.add(marker)
    return tuple(text.split()), found
