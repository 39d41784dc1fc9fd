"""Join what was found into one manifest and one report."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.discovery import needed_values
from bridge.discovery.keys import Key, NeededValue, common_spelling, make_keys
from bridge.discovery.manifest_text import ConsumerSection, Fields, readable, render_manifest
from bridge.discovery.needed_values import RootLookups, SourceName, StackNeeds, name_of
from bridge.discovery.replacements import Replacement, external_block, module_block, module_name, replacements
from bridge.discovery.report import Adoption, RootReport, Shared, StackReport, ValueReader
from bridge.discovery.repository import Repository, read_repository
from bridge.discovery.targets import NAME
from bridge.document import parse_document
from bridge.manifest.fields import REGION as REGION_NAME
from bridge.manifest.loading import FILE_NAME, from_document
from bridge.model.address import SSM_PATH, Address, fold
from bridge.model.problems import Position, Problem, raise_any, shown
from bridge.output.writer import writing
from bridge.terraform.evaluation.values import ENV
from bridge.terraform.lookups.find import Lookup, own_state, secure_strings


def initialise(folder: Path, *, envs: Sequence[str], regions: Sequence[str], write: bool, force: bool) -> Adoption:
    top = folder.resolve()
    raise_any(_refusals(top, envs, regions, may_replace=force or not write))
    adoption = adopt(top, envs, regions)
    if write:
        with writing(top) as writer:
            raise_any(_refusals(top, envs, regions, may_replace=force))
            writer.write(adoption.path, adoption.manifest.encode())
    return adoption


def adopt(top: Path, envs: Sequence[str] = (), regions: Sequence[str] = ()) -> Adoption:
    """Reads files, and writes none."""
    notes: list[Problem] = []
    found = read_repository(top, envs, regions, notes)
    if not (found.templates or found.modules):
        message = f"found no CloudFormation template and no Terraform code in {shown(top)}"
        raise_any(
            [*(note for note in notes if note.at), Problem(message=message, fix="name the folder that holds them")]
        )
    estate = _Estate(found, notes)
    manifest = estate.manifest()
    from_document(parse_document(manifest, top / FILE_NAME))  # never hand out one that does not load
    lookups = [*(each for root in estate.roots for each in root.lookups), *needed_values.unreached(found, estate.roots)]
    failed = [(lookup, lookup.failure) for lookup in lookups if lookup.failure]
    notes += (
        Problem(message=f"{each.name} is not converted: {why.reason}", at=each.block.at, fix=why.fix)
        for each, why in failed
    )
    notes += filter(None, map(needed_values.credentials_note, estate.roots))
    total = len({lookup.block for lookup in lookups})
    return Adoption(
        path=top / FILE_NAME,
        manifest=manifest,
        targets=found.targets.regions,
        keys=len(estate.keys),
        shared=list(estate.shared.values()),
        stacks=[_stack_report(each) for each in estate.stacks],
        roots=[estate.root_report(each) for each in estate.roots],
        lookups=total,
        converted=total - len({lookup.block for lookup, _ in failed}),
        left=sorted(
            dict.fromkeys(notes), key=lambda note: (note.at.file, note.at.line or 0) if note.at else (Path(), 0)
        ),
    )


def _refusals(top: Path, envs: Sequence[str], regions: Sequence[str], *, may_replace: bool) -> Iterator[Problem]:
    if not top.is_dir():
        yield Problem(message=f"{shown(top)} is not a folder", fix="name the folder that holds your code")
    if not may_replace and ((top / FILE_NAME).exists() or (top / FILE_NAME).is_symlink()):
        message = "there is a manifest already"
        yield Problem(
            message=message, at=Position(top / FILE_NAME), fix="compare with --stdout, or replace it with --force"
        )
    for env in envs:
        if not NAME.fullmatch(env):
            yield Problem(
                message=f"{env!r} cannot name an environment",
                fix="use letters, digits, - and _, and repeat --env for more",
            )
    for region in regions:
        if not REGION_NAME.fullmatch(region):
            yield Problem(
                message=f"{region!r} is not a region", fix="write it like us-east-1, and repeat --region for more"
            )


class _Estate:
    def __init__(self, found: Repository, notes: list[Problem]) -> None:
        self._survey = found
        self.stacks = [needed_values.stack_needs(stack, found, notes) for stack in found.stacks]
        self.roots = [needed_values.root_lookups(root, found, self.stacks) for root in found.roots]
        self._credentials = needed_values.common_credentials(found, self.roots)
        self._wants: dict[Lookup, dict[str | None, NeededValue]] = {
            lookup: dict(needed_values.lookup_wants(root.root, lookup, self._credentials))
            for root in self.roots
            for lookup in root.lookups
        }
        every = [want for stack in self.stacks for want in stack.wants.values()]
        every += (want for its in self._wants.values() for want in its.values())
        self.keys = make_keys(every, {name for stack in self.stacks for name in stack.reserved}, found.targets)
        self._key_of = {want: key for key in self.keys for want in key.wants}
        self.shared = {key: shared for key in self.keys if (shared := self._shared(key))}
        self._secure = {name for stack in self.stacks for name, read in stack.reads.items() if read.is_secure} | {
            name_of(env, "ssm", found.targets.fill(name, env))
            for root in self.roots
            for env, name in secure_strings(root.scopes, found.modules)
        }

    def manifest(self) -> str:
        groups: dict[str, dict[Key, str]] = {"Read by both CloudFormation and Terraform": {}}
        for key in sorted(self.keys, key=lambda key: key not in self.shared):
            if shared := self.shared.get(key):
                users = dict.fromkeys(f"{reader.kind} {reader.name}" for reader in shared.readers)
                groups[next(iter(groups))][key] = _some(list(users))
            else:
                first, *others = dict.fromkeys(f"{'stack' if w.is_stack else 'root'} {w.consumer}" for w in key.wants)
                groups.setdefault(f"For {first}", {})[key] = f"also {_some(others)}" if others else ""
        return render_manifest(
            self._survey,
            credentials=self._credentials,
            key_groups=groups,
            stacks=[self._stack_section(stack) for stack in self.stacks],
            roots=[self._root_section(root) for root in self.roots if self._root_keys(root)],
            idle_roots=[self._relative(root.root.module.folder) for root in self.roots if not self._root_keys(root)],
        )

    def root_report(self, found: RootLookups) -> RootReport:
        keys, top = self._root_keys(found), self._survey.top
        replaced = {lookup.block for lookup in found.lookups if not lookup.failure}
        rows: list[Replacement] = []
        for lookup in (lookup for lookup in found.lookups if not lookup.failure):
            its = {output: self._key_of[want] for output, want in self._wants[lookup].items()}
            is_secure = any(name in self._secure for key in its.values() for name in _names(key))
            uses = [use for use in lookup.uses if use.within not in replaced]  # a hop goes with its data source
            rows += replacements(lookup, uses, its, module=module_name(found), is_secure=is_secure)
        sources = (want.sources for lookup in found.lookups for want in self._wants[lookup].values())
        guarded = needed_values.needs_account_guard(
            found.root, (address for each in sources for address in each.values())
        )
        return RootReport(
            name=found.root.name,
            folder=found.root.module.folder,
            keys=keys,
            module_block=module_block(found, top, guarded=guarded) if keys else None,
            external_block=external_block(found, top, guarded=guarded) if keys else None,
            replacements=sorted(dict.fromkeys(rows), key=lambda row: (row.at.file, row.at.line or 0)),
        )

    def _shared(self, key: Key) -> Shared | None:
        roots = [ValueReader(kind="root", name=want.consumer, at=want.at) for want in key.wants if not want.is_stack]
        if not roots or any(address.is_elsewhere for address in key.sources.values()):
            return None
        names = _names(key)
        paths = [(env, f"{path}/".lstrip("/")) for env, kind, path in names if kind == SSM_PATH]
        stacks = {
            each.stack.name: ValueReader(kind="stack", name=each.stack.name, at=read.at)
            for each in self.stacks
            for name, read in reversed(list(each.reads.items()))
            if name in names or any(name[:2] == (env, "ssm") and name[2].startswith(path) for env, path in paths)
        }
        source = f"{key.kind}: {readable(common_spelling(key, self._survey.targets)[0].name)}"
        return (
            Shared(key=key.name, source=source, readers=[*stacks.values(), *dict.fromkeys(roots)]) if stacks else None
        )

    def _stack_section(self, found: StackNeeds) -> ConsumerSection:
        fields: Fields = {"template": self._relative(found.stack.template.path)}
        if (envs := _deployable(found)) != list(self._survey.targets.regions):
            fields["environments"] = envs
        keys = {name: self._key_of[want].name for name, want in found.wants.items()}
        bindings: dict[str, str | Address] = {name: Address("value", ENV) for name in found.takes_env}
        bindings |= {name: key for name, key in keys.items() if fold(name) != fold(key)}
        if bindings:
            fields["parameters"] = bindings
        comments = [
            f"TODO: give a value to {_some(names)} in {env}, then add {env} to `environments`."
            for env, names in found.inputs.held_back.items()
        ]
        if found.inputs.missing:
            comments.append(f"TODO: give a value to {_some(found.inputs.missing)}.")
        if found.inputs.doubt:
            comments.append(f"TODO: {found.inputs.doubt}.")
        return ConsumerSection(name=found.stack.name, fields=fields, comments=comments)

    def _root_section(self, found: RootLookups) -> ConsumerSection:
        fields: Fields = {"dir": self._relative(found.root.module.folder)}
        # In several environments, the command line or a workspace completes the backend.
        if len(envs := found.root.own_envs) == 1 and (state := own_state(found.scopes[envs[0]])):
            fields["state"] = needed_values.relative_state(state, self._survey.top) or state
        if list(found.scopes) != list(self._survey.targets.regions):
            fields["environments"] = list(found.scopes)
        return ConsumerSection(name=found.root.name, fields=fields | {"keys": self._root_keys(found)})

    def _root_keys(self, found: RootLookups) -> list[str]:
        its = (want for lookup in found.lookups for want in self._wants[lookup].values())
        return list(dict.fromkeys(self._key_of[want].name for want in its))

    def _relative(self, path: Path) -> str:
        return path.relative_to(self._survey.top).as_posix()


def _names(key: Key) -> set[SourceName]:
    return {name_of(env, address.kind, address.name) for env, address in key.sources.items()}


def _deployable(found: StackNeeds) -> list[str]:
    return [env for env in found.inputs.envs if env not in found.inputs.held_back]


def _stack_report(found: StackNeeds) -> StackReport:
    stack = found.stack
    files = {file.path: stack.env_of(file) for file in stack.used_files}
    return StackReport(name=stack.name, template=stack.template.path, environments=_deployable(found), files=files)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
