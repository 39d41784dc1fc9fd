"""Refuse two environments that would deploy the same stack in one account and region."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from bridge.aws.client import account_of_role
from bridge.estate.consumers import Chosen
from bridge.manifest import Target
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope, entry_of, with_account_variable
from bridge.model.problems import BridgeError, Problem, raise_any
from bridge.run.session import Session

_Names = dict[str, str]  # the key of each stack, by its name in CloudFormation


def refuse_shared_stacks(
    session: Session, targets: Sequence[Target], chosen: Chosen, *, calls_aws: bool = False
) -> None:
    """Refuse a chosen stack that two environments would deploy. A preview counts only in a run that names it."""
    if any(
        stack.spec.name or stack.spec.parameter_file or stack.spec.cdk for stack in session.manifest.stacks.values()
    ):
        raise_any(_SharedStackCheck(session, targets, chosen, calls_aws).problems())


class _SharedStackCheck:
    def __init__(self, session: Session, targets: Sequence[Target], chosen: Chosen, calls_aws: bool) -> None:
        self._session, self._manifest, self._chosen, self._calls_aws = session, session.manifest, chosen, calls_aws
        stacks = session.manifest.stacks
        entries = stacks if chosen.is_all else stacks.keys() & map(entry_of, chosen.stacks)
        self._files = {file for entry in entries for file in stacks[entry].spec.parameter_file}
        self._run = dict.fromkeys(targets)
        self._envs = dict.fromkeys(target.env for target in targets)
        self._account: Callable[[Target], str | None] = cache(self._find_account)
        self._stated: Callable[[Target], str | None] = cache(self._find_stated)
        self._names: Callable[[Target], _Names] = cache(self._find_names)

    def problems(self) -> Iterator[Problem]:
        """Yield one problem for each stack, however many environments share it."""
        chosen, reported = self._chosen, set[str]()
        for target in self._run:
            for other in self._neighbours(target):
                shared = sorted(self._names(target).keys() & self._names(other).keys())
                for name in (name for name in shared if name not in reported):
                    key = self._names(target)[name]
                    is_chosen = chosen.is_all or key in chosen.stacks or entry_of(key) in chosen.stacks
                    if is_chosen and (where := self._common_account(target, other)):
                        reported.add(name)
                        yield self._problem(key, name, target, other, where)

    def _neighbours(self, target: Target) -> list[Target]:
        """The region's other targets, but for those that the manifest puts in another account."""
        names, account = self._manifest.names, self._stated(target)
        siblings = () if target.env in names.exact else names.samples(names.entry(target.env))
        return [
            Target(env, target.region)
            for env in dict.fromkeys([*names.exact, *self._envs, *siblings])
            if env != target.env and target.region in self._manifest.environments[env].spec.regions
            if account is None or self._stated(Target(env, target.region)) in (None, account)
        ]

    def _find_names(self, target: Target) -> _Names:
        """An app may be synthesized anew for each environment, so its names hold only for the targets of this run.

        Only the chosen stacks' parameter files are read, since Terraform starts one run for each stack.
        """
        scope, names = Scope(self._manifest, target), _Names()
        app_scope = Scope(self._manifest, target, lambda: self._account(target) or UNKNOWN_ACCOUNT)
        for entry in scope.stack_entries:
            spec, at = self._manifest.stacks[entry].spec, self._manifest.stacks[entry].at
            with suppress(BridgeError):  # that is reported where the stack is used
                if spec.cdk:
                    if target in self._run and len(self._envs) > 1:
                        names |= {app_scope.stack(key).name: key for key in app_scope.keys_of(entry)}
                elif spec.name or not spec.parameter_file or self._files.intersection(spec.parameter_file):
                    name = scope.expand(spec.name, at) if spec.name else scope.stack(entry).name
                    names[name.replace(scope.account(), UNKNOWN_ACCOUNT)] = entry
        return names

    def _common_account(self, target: Target, other: Target) -> str | None:
        """The message's end, which names the account. None if the two are known or declared to be apart."""
        ours, theirs = self._account(target), self._account(other)
        if ours and theirs:
            return f" of account {ours}" if ours == theirs else None
        # Where only this one's account is on record, a run for the other is checked against it.
        if self._recorded(target) or self._recorded(other) or self._profile(target) != self._profile(other):
            return None
        return ", and nothing says that their accounts differ"

    def _find_account(self, target: Target) -> str | None:
        """Return the account if it is on record, or if this run would ask AWS about the target anyway."""
        is_asked = target in self._run and (self._calls_aws or not self._session.uses_lock(target))
        return self._recorded(target) or (self._session.accounts.source(target).account() if is_asked else None)

    def _recorded(self, target: Target) -> str | None:
        """The account in the manifest or, where the target is read from its lock, in the lock."""
        if (stated := self._stated(target)) or not self._session.uses_lock(target):
            return stated
        with suppress(BridgeError):  # that is its own target's problem
            return lock.account if (lock := self._session.lock(target)) else None
        return None

    def _find_stated(self, target: Target) -> str | None:
        spec = self._manifest.environments[target.env].spec
        account = spec.account or account_of_role(self._expanded(target, spec.role_arn))
        return None if account == UNKNOWN_ACCOUNT else account

    def _profile(self, target: Target) -> str:
        return self._expanded(target, self._manifest.environments[target.env].spec.profile)

    def _expanded(self, target: Target, text: str | None) -> str:
        with suppress(BridgeError):  # that is reported when the target signs in
            if text:
                return Scope(self._manifest, target).expand(text, self._manifest.environments[target.env].at)
        return ""

    def _problem(self, key: str, name: str, target: Target, other: Target, where: str) -> Problem:
        entry = self._manifest.stacks[entry_of(key)]
        if entry.spec.cdk:
            field, fix = "select", "give each its own stacks with a variable in `select`, or narrow `environments`"
        elif entry.spec.name:
            field, fix = "name", "put ${env} in its `name`, or narrow its `environments`"
        else:
            field = "config_env" if entry.spec.config_env else "parameter_file"
            fix = f'give it `name: "{entry.name}-${{env}}"`, or narrow its `environments`'
        return Problem(
            at=entry.at_field(field),
            message=f"{target.env} and {other.env} would both deploy the stack {with_account_variable(name)} "
            f"in {target.region}{where}",
            fix=f"{fix}; if they are in two accounts, give each environment its `account`",
        )
