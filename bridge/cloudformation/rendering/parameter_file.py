"""The parameter file that `generate-params` writes or prints for one stack."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.cloudformation.built_stack import BoundParameter, BuiltStack
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Template, template_of, text_of
from bridge.document import parse_document
from bridge.document.nodes import members
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.manifest.stack import Stack
from bridge.model.problems import BridgeError, Problem, error, raise_any, shown
from bridge.output.git import ignoring_rule, is_as_git_has_it
from bridge.output.writer import PrivateBytes
from bridge.parameter_files.formats import (
    PLAIN_FORMATS,
    SAM_FORMATS,
    default_format,
    file_name,
    render_parameters,
    uncarried,
)
from bridge.parameter_files.git_sync import render_deployment_file
from bridge.parameter_files.samconfig import SamDeployment, carried_table, render_samconfig

_ONLY_FOR_BUILDS = ("aws:asset:path", "LicenseUrl", "ReadmeUrl")  # metadata that CloudFormation does not read
_AS_A_SECRET = "store the value as a secret and bind its key"
_AS_HARMLESS = "bind a `value:`, or a key with `sensitive: false`"
_IAM_NAMES = {
    "AWS::IAM::Group": "GroupName",
    "AWS::IAM::InstanceProfile": "InstanceProfileName",
    "AWS::IAM::ManagedPolicy": "ManagedPolicyName",
    "AWS::IAM::Role": "RoleName",
    "AWS::IAM::User": "UserName",
}


def written_parameters(stack: Stack, built: BuiltStack, format: str, target: Target, folder: Path) -> bytes:
    """The file that goes beside the copy in `folder`."""
    content = _render(stack, built, format, target, folder / built.template_name)
    if format == "gitsync" and (rule := ignoring_rule(folder / file_name(format))):
        message = f"Git sync reads {shown(folder)} from the repository, and {rule} makes git ignore it"
        raise error(message, at=stack.at, fix="remove that line, or choose another folder with --out")
    is_private = format != "gitsync" and any(bound.is_private for bound in built.bound.values())
    return PrivateBytes(content) if is_private else content


def printed_parameters(stack: Stack, built: BuiltStack, format: str | None, target: Target) -> bytes:
    """The file for --stdout. It goes with the template as the user wrote it, so that must need no copy."""
    fix = "leave out --stdout, and deploy the generated template"
    if built.needs_copy:
        message = f"the parameters of stack {stack.key} fit only the pinned copy of its template"
        raise error(message, at=stack.at, fix=fix)
    if built.copy_differs:
        lacks = (
            "references that only its generated copy pins"
            if built.pins
            else "no stamp, which the generated copy adds so that running code gets new values"
            if built.stamped
            else "to be changed for these parameters, as its generated copy is"
        )
        raise error(f"the template of stack {stack.key} has {lacks}", at=stack.at, fix=fix)
    raise_any(_private_texts(stack, built, "so it is not printed", fix=f"leave out --stdout, or {_AS_A_SECRET}"))
    return _render(stack, built, format or default_format(stack.files), target, stack.template)


def _private_texts(stack: Stack, built: BuiltStack, consequence: str, *, fix: str) -> Iterator[Problem]:
    for name, bound in built.bound.items():
        if bound.is_private and (bound.no_echo or not _is_committed(stack, name, bound)):
            setting = stack.parameter_settings.get(name) if bound.field == "file" else stack.parameters.get(name)
            at = bound.value.at if bound.value else setting.at if setting else stack.at
            what = "is NoEcho" if bound.no_echo else "may be a credential"
            unless = "" if bound.no_echo else f"; if it is no secret, {_AS_HARMLESS}"
            yield Problem(at=at, message=f"{name} of stack {stack.key} {what}, {consequence}", fix=fix + unless)


def _is_committed(stack: Stack, name: str, bound: BoundParameter) -> bool:
    """Whether its text comes from the user's own committed files, which have no `sensitive` to settle it."""
    if bound.value:
        return bound.value.address is None
    if bound.field == "file":
        return is_as_git_has_it(stack.parameter_settings[name].at.file)
    return bound.field in ("literal", "default")


def _render(stack: Stack, built: BuiltStack, format: str, target: Target, template: Path) -> bytes:
    """The file's content. `template` is the one that it is deployed with."""
    raise_any(_read_otherwise_by_sam(stack, built) if format in SAM_FORMATS else ())
    if format in PLAIN_FORMATS:
        settings = stack.parameter_settings
        kept = [name for name in built.supplied if name in settings and settings[name].keeps_previous]
        return render_parameters(built.parameters, format, stack.files.carried(format), kept)
    raise_any(uncarried(built.parameters, format))
    return (_samconfig if format == "samconfig" else _deployment_file)(stack, built, target, template)


def _read_otherwise_by_sam(stack: Stack, built: BuiltStack) -> Iterator[Problem]:
    for name, bound in built.bound.items():
        if bound.field == "file" and (setting := stack.parameter_settings[name]).differs_in_sam:
            yield Problem(
                at=setting.at,
                message=f"SAM CLI would read another text for {name} than is typed here",
                fix="put the value in plain quotes, or name the file *.sam.yaml to have it read as SAM CLI does",
            )


def _samconfig(stack: Stack, built: BuiltStack, target: Target, template: Path) -> bytes:
    carried = stack.files.carried("samconfig")
    for name in ("build", "default_build") if template != stack.template else ():
        # The copy's paths lead from its own folder to where the template's led from the template's.
        carried[name] = table = carried_table(carried, name)
        base = table.pop("base_dir", None)
        if base and built.rebased_or_nested and Path(str(base)).resolve() != stack.template.parent.resolve():
            raise error(
                f"the samconfig of stack {stack.key} has a base_dir, which the paths in the copy cannot follow",
                at=stack.at,
                fix="remove base_dir, and write the template's paths from its own folder",
            )
    templates = [
        template_of(parse_document(built.files[copy.file].decode("utf-8-sig"), copy.source))
        for _, copy in sorted(built.templates.items())
    ]
    deployment = SamDeployment(
        section=stack.config_env,
        stack_name=stack.name,
        region=target.region,
        template=template,
        capabilities=_needed_capabilities(templates),
        has_images=_builds_images(templates),
    )
    return render_samconfig(built.parameters, carried, deployment)


def _deployment_file(stack: Stack, built: BuiltStack, target: Target, template: Path) -> bytes:
    path = template.parent.resolve() / template.name
    root = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    problems = list(_private_texts(stack, built, "and Git sync reads it from a file that you commit", fix=_AS_A_SECRET))
    for local, at in built.rebased_or_nested:
        if not local.startswith(_ONLY_FOR_BUILDS):
            message = f"stack {stack.key} needs a local file ({local}), which Git sync does not upload"
            fix = "run `package` first, and name its output as the stack's `template`"
            problems.append(Problem(at=at, message=message, fix=fix))
    if root is None:
        message = f"Git sync reads the template from a repository, and {shown(template)} is in none"
        problems.append(Problem(at=stack.at, message=message, fix="run it in a clone, with any --out inside it"))
    if problems or root is None:
        raise BridgeError(*problems)
    return render_deployment_file(
        built.parameters,
        stack.files.carried("gitsync"),
        template=path.relative_to(root).as_posix(),
        stack_name=stack.name,
        region=target.region,
    )


def _needed_capabilities(templates: Sequence[Template]) -> list[str]:
    """What a deploy must acknowledge. `templates` start with the stack's own; what they hide may need all."""
    resources = [resource for template in templates for resource in template.resources.values()]
    has_unseen = sum(resource.type in CHILD_PROPERTY for resource in resources) >= len(templates) or any(
        name.startswith("Fn::") for template in templates for name in template.section("Resources")
    )
    found = []
    if has_unseen or any(resource.type.startswith(("AWS::IAM::", "AWS::Serverless::")) for resource in resources):
        found.append("CAPABILITY_IAM")
    if has_unseen or any(_IAM_NAMES.get(resource.type) in resource.properties for resource in resources):
        found.append("CAPABILITY_NAMED_IAM")
    if has_unseen or any("Transform" in template.sections for template in templates[1:]):
        found.append("CAPABILITY_AUTO_EXPAND")
    return found


def _builds_images(templates: Sequence[Template]) -> bool:
    """Whether `sam build` makes a container image, which needs a repository."""
    return any(
        text_of(resource.properties.get("PackageType")) == "Image"
        and members(resource.node.values.get("Metadata")).keys() & {"Dockerfile", "DockerContext"}
        for template in templates
        for resource in template.resources.values()
    )


def misplaced(stack: Stack, scope: Scope, given_profile: str | None) -> Iterator[Problem]:
    """Refuse a samconfig or a Git sync file that deploys to another region or account than the values are for.

    `given_profile` is that of --profile.
    """
    place = {name: setting for content in stack.files.contents for name, setting in content.place.items()}
    target, environment = scope.target, scope.environment
    if (region := place.get("region")) and region.text != target.region:
        yield Problem(
            at=region.at,
            message=f"this deploys stack {stack.key} to {region.text}, and its values are for {target}",
            fix=f"remove `region` here, or give the stack `regions: [{region.text}]`; for a region's own options, "
            "put ${region} in `config_env` or `parameter_file`",
        )
    if not (profile := place.get("profile")):
        return
    own = scope.expand(environment.spec.profile or "", environment.at)
    read_with = given_profile or own or os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE")
    # Where the manifest names only the account, the copy's rules refuse a profile that leads to another.
    if profile.text not in (own, read_with or "default") and (own or not environment.spec.account):
        yield Problem(
            at=profile.at,
            message=f"this deploys stack {stack.key} with the profile {profile.text}, and {target.env} is read with "
            + (f"the profile {read_with}" if read_with else "the shell's credentials"),
            fix=f"give the environment {target.env} `profile: {profile.text}`, or remove `profile` here",
        )
