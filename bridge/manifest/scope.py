"""The manifest as one target sees it, with its variables filled in."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar, cast

from bridge.manifest.model import Declared, Manifest, Target, key_name_problem
from bridge.manifest.names import REGION, substitute
from bridge.manifest.sections import RootSection, StackSection
from bridge.manifest.specs import AwsSpec, Spec, UserDataSpec
from bridge.model.address import Address, fold
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position, error, suggest

if TYPE_CHECKING:
    from bridge.manifest.cdk_stacks import Selection
    from bridge.manifest.root import Cli, Root, StateFile
    from bridge.manifest.stack import Stack

S = TypeVar("S", bound=Spec)
# What `${account}` becomes where the account is not known. It is a HOLE, like any other unknown part of a text.
UNKNOWN_ACCOUNT = HOLE
SOME_ACCOUNT = "009090909000"  # takes the unknown account's place while a name's form is checked
_MAX_VARIABLE_DEPTH = 20
_MAX_VARIABLE_LENGTH = 2**16
_MAX_FILLED_IN = 2**20  # characters that variables put into one text, or one list


def entry_of(key: str) -> str:
    """Return the name under `stacks` that a stack comes from. A CDK app's stacks have keys such as web/Prod/Api."""
    return key.partition("/")[0]


def with_account_variable(text: str) -> str:
    """Return a text from a scope as a user reads it, with `${account}` where the account is not known."""
    return text.replace(UNKNOWN_ACCOUNT, "${account}")


class Scope:
    """A scope gives the manifest's keys, stacks and roots in one target.

    The environment's own `account` comes first. Otherwise `account` is an id, such as a lock's; or a function that
    asks for it, which is called only if `${account}` is used; or None, which gives UNKNOWN_ACCOUNT.
    """

    def __init__(self, manifest: Manifest, target: Target, account: str | Callable[[], str] | None = None) -> None:
        self.manifest = manifest
        self.target = target
        self.environment = manifest.environments[target.env]
        self.keys = manifest.keys[target.env]
        self._account = account
        self._variables = {"env": target.env, "region": target.region}
        self._addresses: dict[str, Address] = {}
        self._selections: dict[str, Selection] = {}

    @cached_property
    def by_folded(self) -> dict[str, str]:
        return {fold(key): key for key in self.keys}

    def of_kind(self, spec: type[S]) -> list[Declared[S]]:
        return cast(list[Declared[S]], self._by_kind.get(spec.kind, []))

    def account(self) -> str:
        """Return the target's account id, or UNKNOWN_ACCOUNT."""
        account = self.environment.spec.account or self._account
        return (account() if callable(account) else account) or UNKNOWN_ACCOUNT

    def expand(self, text: str, at: Position) -> str:
        return substitute(text, self._lookup(at)) if "${" in text else text

    def expand_each(self, value: str | tuple[str, ...], at: Position) -> str | tuple[str, ...]:
        if isinstance(value, str):
            return self.expand(value, at)
        lookup = self._lookup(at)
        return tuple(substitute(item, lookup) for item in value)

    def address(self, key: str) -> Address:
        """Return a key's address. A `value:` key has none."""
        if key not in self._addresses:
            self._addresses[key] = self._address(self.keys[key])
        return self._addresses[key]

    def addresses(self) -> dict[str, Address]:
        """Return the address of each key that has one.

        A key with a problem is left out, since its consumers report it.
        """
        found = {}
        for key, declared in self.keys.items():
            if declared.spec.has_address:
                with suppress(BridgeError):
                    found[key] = self.address(key)
        return found

    @property
    def stack_entries(self) -> list[str]:
        """List the target's names under `stacks`. Unlike `stack_keys`, this reads no assembly."""
        return [key for key, stack in self.manifest.stacks.items() if self._is_in(stack.spec)]

    @property
    def stack_keys(self) -> list[str]:
        return [key for entry in self.stack_entries for key in self.keys_of(entry)]

    def keys_of(self, name: str) -> list[str]:
        """Return the target's stacks that an entry, or one stack's key, stands for.

        A broken assembly gives its entry's name, and `stack` raises for that. So only what needs it fails.
        """
        entry, _, display_name = name.partition("/")
        if entry not in self.manifest.stacks or not self._is_in((declared := self.manifest.stacks[entry]).spec):
            return []
        if not declared.spec.cdk:
            return [] if display_name else [entry]
        try:
            selection = self._selection(entry)
        except BridgeError:
            return [entry]
        if display_name:
            return [name] if display_name in (*selection.stacks, *selection.of_other_accounts) else []
        return [f"{entry}/{stack}" for stack in selection.stacks]

    @property
    def root_keys(self) -> list[str]:
        return [key for key, root in self.manifest.roots.items() if self._is_in(root.spec)]

    def stack_entry(self, entry: str) -> "Stack":
        """Return an entry of `stacks`. Unlike `stack`, this reads no assembly."""
        from bridge.manifest.stack import stack_of

        return stack_of(self.manifest.stacks[entry], self.manifest, self.target, self.expand, self.expand_each)

    def stack(self, key: str) -> "Stack":
        entry, _, display_name = key.partition("/")
        declared, stack = self.manifest.stacks[entry], self.stack_entry(entry)
        if not declared.spec.cdk:
            return stack
        from bridge.manifest.cdk_stacks import with_assets

        artifact = self._selection(entry).stack(display_name, at=declared.at)
        cdk = with_assets(self.manifest, artifact)
        return replace(stack, key=key, name=artifact.name, template=artifact.template, cdk=cdk)

    def stack_named(self, name: str) -> str | None:
        """Return the key of the stack that is deployed under this name."""
        for key in self.stack_keys:
            with suppress(BridgeError):  # that is the stack's own problem
                if self.stack(key).name == name:
                    return key
        return None

    def root(self, key: str) -> "Root":
        from bridge.manifest.root import root_of

        return root_of(self.manifest.roots[key], self.manifest, self.by_folded, self.expand, self.expand_each)

    def state(self, output: Address) -> "StateFile | Cli":
        """Return the state that a `terraform_output` is read from."""
        from bridge.manifest.root import StateFile

        if (key := output.get("root")) is None:
            return StateFile(location=output.get("state") or "")
        self._check_has_state(key, None)
        state = self.root(key).state
        assert state is not None
        return state

    def needs_program(self, address: Address) -> bool:
        """Tell whether reading it would start a root's `cli`."""
        root = self.manifest.roots.get(address.get("root") or "")
        return bool(root and root.spec.cli and not root.spec.state)

    def _check_has_state(self, key: str, at: Position | None) -> None:
        if key not in self.manifest.roots:
            raise error(f"there is no root named {key}", at=at, fix=suggest(key, self.manifest.roots))
        spec = self.manifest.roots[key].spec
        if not self._is_in(spec):
            fix = "see the root's `environments` and `regions`, or give the key another source here, such as a `state`"
            raise error(f"root {key} is not in {self.target}, so it has no outputs there", at=at, fix=fix)
        if not (spec.state or spec.cli):
            raise error(f"root {key} has no state to read", at=at, fix=f"give root {key} a `state` or a `cli`")

    @cached_property
    def _by_kind(self) -> dict[str, list[Declared[Spec]]]:
        by_kind: dict[str, list[Declared[Spec]]] = {}
        for declared in self.keys.values():
            by_kind.setdefault(declared.spec.kind, []).append(declared)
        return by_kind

    def _selection(self, entry: str) -> "Selection":
        from bridge.manifest.cdk_stacks import select_stacks

        if entry not in self._selections:
            declared = self.manifest.stacks[entry]
            self._selections[entry] = select_stacks(
                self.manifest,
                declared,
                self.target,
                folder=self.manifest.folder / self.expand(declared.spec.cdk or "", declared.at),
                globs=tuple(self.expand(glob, declared.at) for glob in declared.spec.select),
                account=self.account,
            )
        return self._selections[entry]

    def _is_in(self, consumer: StackSection | RootSection) -> bool:
        is_in_env = consumer.environments is None or self.environment.name in consumer.environments
        return is_in_env and (consumer.regions is None or self.target.region in consumer.regions)

    def _address(self, declared: Declared[Spec]) -> Address:
        spec, expand = declared.spec, partial(self.expand, at=declared.at)
        if isinstance(spec, UserDataSpec):
            return spec.address(expand)
        assert isinstance(spec, AwsSpec)
        address = spec.address(expand)
        self._check_name(declared, address)
        if (root := address.get("root")) is not None:
            from bridge.manifest.root import DEFAULT_WORKSPACE

            self._check_has_state(root, declared.at_field("root"))
            # Another workspace is another deployment, so the key's source changes with it.
            workspace = self.root(root).cli.workspace
            address = address.changed(workspace=None if workspace == DEFAULT_WORKSPACE else workspace)
        if not (spec.region or spec.profile or spec.role_arn):
            return address
        region, profile, role = ((text and expand(text)) or None for text in (spec.region, spec.profile, spec.role_arn))
        if region and not REGION.fullmatch(region):
            message = f"region of {declared.name} must be a region such as us-east-1, not {region!r}"
            raise error(message, at=declared.at_field("region"), fix="correct it")
        # Naming the target's own region must not change the address.
        return address.changed(region=None if region == self.target.region else region, profile=profile, role_arn=role)

    def _check_name(self, declared: Declared[Spec], address: Address) -> None:
        if UNKNOWN_ACCOUNT in address.name and self._account is None:
            address = address._replace(name=address.name.replace(UNKNOWN_ACCOUNT, SOME_ACCOUNT))
        if problem := key_name_problem(declared, address):
            raise BridgeError(replace(problem, message=problem.message.replace(SOME_ACCOUNT, "${account}")))

    def _lookup(self, at: Position, within: tuple[str, ...] = ()) -> Callable[[str], str]:
        """Make a function that gives variables' values, up to a total length.

        `within` names the variables that are being expanded.
        """
        length = 0

        def lookup(name: str) -> str:
            nonlocal length
            text = self._variable(name, at=at, within=within)
            length += len(text)
            if within and length > _MAX_VARIABLE_LENGTH:
                raise error(f"the variable {within[-1]} grows past 64 KiB", at=at, fix="shorten it")
            if length > _MAX_FILLED_IN:
                raise error("variables make this text longer than 1 MiB", at=at, fix="shorten it")
            return text

        return lookup

    def _variable(self, name: str, *, at: Position, within: tuple[str, ...]) -> str:
        if name in self._variables:
            return self._variables[name]
        if name == "account":
            return self.account()
        if name not in self.environment.spec.vars:
            fix = f"add {name} to the vars of {self.environment.name}"
            raise error(f"environment {self.environment.name} has no variable named {name}", at=at, fix=fix)
        defined_at = self.environment.at_field("vars", name)
        if (text := self.environment.spec.vars[name]) is None:
            message = f"the variable {name} of {self.environment.name} is blank"
            raise error(message, at=defined_at, fix='give it a value ("" is empty text)')
        if name in within or len(within) > _MAX_VARIABLE_DEPTH:
            message = f"the variable {name} depends on itself, or on more than {_MAX_VARIABLE_DEPTH} levels of others"
            raise error(message, at=defined_at, fix="break the chain")
        self._variables[name] = substitute(text, self._lookup(defined_at, (*within, name)))
        return self._variables[name]
