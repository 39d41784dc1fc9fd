"""One of the manifest's stacks as one target sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.manifest.model import Binding, Declared, Expand, ExpandEach, Manifest, Target, bindings_of
from bridge.manifest.sections import StackSection
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position, Problem
from bridge.parameter_files.model import ParameterSetting, StackFiles

if TYPE_CHECKING:
    from bridge.cdk.model import CdkStack


@dataclass(frozen=True, slots=True)
class NestedSource:
    """This is the local template of a nested stack whose `TemplateURL` is in S3."""

    path: Path
    at: Position


@dataclass(frozen=True, kw_only=True, slots=True)
class Stack:
    key: str
    name: str  # as deployed
    template: Path
    at: Position
    parameters: Mapping[str, Binding]
    supplied: Mapping[str, Position]  # globs of the parameters that the pipeline passes
    files: StackFiles  # those of `parameter_file`; if one is broken, `name` may be only the default
    config_env: str  # the section of a samconfig
    nested: Mapping[str, NestedSource]  # by logical id, or by the ids from the top stack down, joined by /
    unpinned: tuple[str, ...]
    pinned: tuple[str, ...]
    pin_secrets: bool
    pins_secrets_unasked: bool  # the manifest does not say `pin_secrets`
    restart: Mapping[str, Position] | None  # globs of logical ids; None where the manifest does not say
    stamp: bool
    cdk: "CdkStack | None" = None

    @property
    def parameter_settings(self) -> Mapping[str, ParameterSetting]:
        return self.files.settings

    def is_supplied(self, name: str) -> bool:
        """Tell whether the parameter is left to the pipeline. A binding outranks a glob."""
        if name in self.parameters:
            return False
        setting = self.parameter_settings.get(name)
        return bool(setting and setting.keeps_previous) or any(fnmatchcase(name, glob) for glob in self.supplied)

    def is_cdk_internal(self, parameter_name: str) -> bool:
        """Tell whether the CDK keeps this SSM parameter for itself."""
        return self.cdk is not None and self.cdk.is_internal(parameter_name)


def stack_of(
    declared: Declared[StackSection], manifest: Manifest, target: Target, expand: Expand, expand_each: ExpandEach
) -> Stack:
    """Fill in a stack's variables for one target. For an entry with `cdk`, the template is the assembly's folder."""
    spec, at = declared.spec, declared.at
    filled = partial(_filled, expand, at)
    config_env = expand(spec.config_env, declared.at_field("config_env")) if spec.config_env else target.env
    template = manifest.folder / expand(spec.template or spec.cdk or "", at)
    files = _files(declared, manifest, template, config_env, expand)
    restart = dict.fromkeys(filled(spec.restart), declared.at_field("restart"))
    return Stack(
        key=declared.name,
        name=expand(spec.name, at) if spec.name else files.stack_name or f"{declared.name}-{target.env}",
        template=template,
        at=at,
        parameters=bindings_of(declared, "parameters", spec.parameters, expand, expand_each),
        supplied=dict.fromkeys(filled(spec.supplied), declared.at_field("supplied")),
        files=files,
        config_env=config_env,
        nested={
            name: NestedSource(manifest.folder / expand(path, at), declared.at_field("nested", name))
            for name, path in spec.nested.items()
        },
        unpinned=filled(spec.unpinned),
        pinned=filled(spec.pinned),
        pin_secrets=spec.pin_secrets,
        pins_secrets_unasked="pin_secrets" not in spec.model_fields_set,
        restart=restart if "restart" in spec.model_fields_set else None,
        stamp=spec.stamp,
    )


def _files(
    declared: Declared[StackSection], manifest: Manifest, template: Path, config_env: str, expand: Expand
) -> StackFiles:
    at = declared.at_field("parameter_file")
    if not (paths := _filled(expand, at, declared.spec.parameter_file)):
        return StackFiles()
    if any(HOLE in text for text in (*paths, config_env)):
        message = f"the parameter file of stack {declared.name} depends on the account, which is not known here"
        return StackFiles(problems=(Problem(at=at, message=message, fix="give the environment an `account`"),))
    folders = (template.parent, manifest.folder)
    return manifest.parameter_files.read([manifest.folder / path for path in paths], config_env, at, folders)


def _filled(expand: Expand, at: Position, texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(expand(text, at) for text in texts)
