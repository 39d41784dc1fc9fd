"""Tell which of the sources that a repository reads may hold credentials, as far as its files tell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.adoption.keys import DraftKey, SourceName, source_name_in
from bridge.adoption.roots.equivalents import attributes_of, sources_of
from bridge.adoption.roots.lookups import RootLookups, not_converted, with_usable_uses
from bridge.adoption.stacks.stack_needs import StackNeeds
from bridge.adoption.targets import Targets
from bridge.adoption.yaml_text import readable
from bridge.model.address import EXPORT, SSM, Address
from bridge.model.credentials import why_credential
from bridge.terraform.lookups.find import KeepReason, Lookup, LookupInstance, NotConverted
from bridge.terraform.lookups.flows import Flows
from bridge.terraform.roots.references import LookupUse

CREDENTIAL_FIX = "keep it in Secrets Manager, or give the key `sensitive: false` if its text may be committed"
_VALUES = ("value", "insecure_value", "values", "outputs", None)  # None where the data source is used whole


class SuspectedCredentials:
    """The sources whose names or uses suggest that they hold a credential, each with the reason."""

    def __init__(self, stacks: Sequence[StackNeeds], roots: Sequence[RootLookups], targets: Targets) -> None:
        self._targets = targets
        scopes = {root: next(iter(root.scopes.values())) for root in roots if root.converted}
        self._flows = {root: Flows(scope.module, scope.modules) for root, scope in scopes.items()}
        self._reasons: dict[SourceName, str] = {}
        for env, address, reason in (*_of_stacks(stacks), *self._of_roots(roots)):
            if reason:
                self._reasons.setdefault(self._name(env, address), reason)

    def why(self, env: str, address: Address) -> str | None:
        return self._reasons.get(self._name(env, address))

    def without_unmarkable(self, root: RootLookups) -> RootLookups:
        """Leave unconverted the look-ups that may read a credential, and whose keys cannot be marked as such.

        Only a single parameter can be `sensitive` and still be read at its locked version.
        """
        return replace(
            root, lookups=[lookup if lookup.failure else self._safe(root, lookup) for lookup in root.lookups]
        )

    def _safe(self, root: RootLookups, lookup: Lookup) -> Lookup:
        sources = sources_of(lookup)
        kind, label = sources[0][1].kind, lookup.block.labels[1]
        if lookup.outputs != [None]:
            reasons = {
                use.output: why for use in lookup.uses if use.output and (why := self._why_output(root, lookup, use))
            }
            rest = replace(lookup, withheld=frozenset(reasons))
            if rest.outputs or not reasons:
                return with_usable_uses(rest)
            reason = next(iter(reasons.values()))
        elif kind == EXPORT or sources[0][1].is_path:
            found = [why_credential(label), *(_why_name(address) for _, address in sources)]
            found += (self._why_use(root, lookup, use) for use in lookup.uses)
            found += (self._why_below(env, address) for env, address in sources if address.is_path)
            if (reason := next(filter(None, found), "")) == "":
                return lookup
        else:
            return lookup
        message = f"it may read a credential: {readable(reason)}"
        return not_converted(lookup, NotConverted(KeepReason.CREDENTIAL, message))

    def _why_output(self, root: RootLookups, lookup: Lookup, use: LookupUse) -> str | None:
        return why_credential(use.output or "") or self._why_use(root, lookup, use)

    def _why_use(self, root: RootLookups, lookup: Lookup, use: LookupUse) -> str | None:
        reads_value = any(attribute in _VALUES for attribute in attributes_of(use))
        return self._flows[root].why_credential(lookup, use) if reads_value else None

    def _why_below(self, env: str, path: Address) -> str | None:
        start = self._targets.filled(path, env)
        names = (source.name for source in self._reasons if source.env == env and source.kind == SSM)
        return next((f"/{name} is below its path" for name in names if start.holds(f"/{name}")), None)

    def _of_roots(self, roots: Sequence[RootLookups]) -> Iterator[tuple[str, Address, str | None]]:
        converted = [(root, lookup) for root in roots for lookup in root.converted]
        for root, lookup in converted:
            for instance, by_env in lookup.addresses.items():
                for env, address in (pair for pair in by_env.items() if pair[1].is_parameter):
                    fed = (self._why_use(root, lookup, use) for use in lookup.uses if use.may_read(instance.key))
                    named = why_credential(_label(lookup, instance), address.name)
                    yield env, address, next(filter(None, fed), named)

    def _name(self, env: str, address: Address) -> SourceName:
        return source_name_in(env, address.kind, self._targets.fill(address.name, env))


def credential_question(key: DraftKey) -> str:
    """The warning for an output that may be a credential, since an output cannot be `sensitive`."""
    return f"{key.name} may be a credential, so `lock` will stop: {readable(key.credential or '')}"


def _of_stacks(stacks: Sequence[StackNeeds]) -> Iterator[tuple[str, Address, str | None]]:
    for stack in stacks:
        no_echo = {name for deployment in stack.deployments.values() for name in deployment.no_echo}
        for name, need in stack.needs.items():
            for env, address in need.sources.items():
                yield env, address, why_credential(name, address.name, hidden_in=name if name in no_echo else None)


def _label(lookup: Lookup, instance: LookupInstance) -> str:
    return "_".join([lookup.block.labels[1], *([instance.key] if isinstance(instance.key, str) else [])])


def _why_name(address: Address) -> str | None:
    """Why the source's name suggests a credential. A path such as /app/secrets does so for all that is below it."""
    if address.is_path:
        return why_credential(f"{address.name}/any") and f"the path {address.name} says so"
    return why_credential(address.name)
