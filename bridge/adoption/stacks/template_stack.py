"""A stack that has a template: which of its files count in a target, and what they give each parameter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bridge.adoption.stacks.file_choice import FileChoice
from bridge.adoption.stacks.find_templates import nested_sources, no_echo_parameters
from bridge.adoption.stacks.found_stack import (
    LITERAL,
    FoundDeployment,
    FoundStack,
    GivenValue,
    StackConfig,
    env_parameter_of,
    why_hidden,
)
from bridge.adoption.stacks.unusable_files import UnusableFile
from bridge.adoption.targets import Targets
from bridge.cloudformation.parsing.template import Parameter, Template
from bridge.manifest import Target
from bridge.model.address import SSM, Address
from bridge.model.naming_conventions import OFTEN_NOT_ENVIRONMENTS, as_word, is_other_env
from bridge.model.problems import Position, Problem
from bridge.terraform.evaluation.values import UNWRITABLE


@dataclass(frozen=True, kw_only=True, eq=False)
class TemplateStack(FoundStack):
    """A template, with the files that deploy it or give it values."""

    template: Template  # a config may name another for its own environment
    configs: Sequence[StackConfig]
    ambiguous: Sequence[StackConfig] = ()  # files that fit another stack as well
    unusable: Sequence[UnusableFile] = ()
    others_name_envs: bool = False  # some stack of the repository has a file for an environment

    @property
    def default_env(self) -> str | None:
        parameter = env_parameter_of(self.template)
        return parameter.default if parameter else None

    @cached_property
    def own_envs(self) -> list[str]:
        named = [config.env for config in self.configs if config.env]
        own = named or list(filter(None, [self._env_in_folder or self._env_in_name]))
        return self.env_names.in_order(own and [*own, *self.unusable_envs])

    @property
    def unusable_envs(self) -> list[str]:
        return [file.env for file in self.unusable if file.env]

    @property
    def files(self) -> dict[Path, str | None]:
        paths = dict.fromkeys(config.path for config in self._used)
        return {
            path: ", ".join(config.env or "" for config in self._used if config.path == path) or None for path in paths
        }

    def regions(self, env: str) -> list[str]:
        return sorted({config.region for config in self._choice.of_env(env) if config.region})

    def only_regions(self, env: str) -> list[str]:
        configs = self._choice.of_env(env)
        deciding = [config for config in configs if config.describes_deploy]
        deciding = deciding or [config for config in configs if config.env] or configs
        regions = {config.region for config in deciding}
        return [] if None in regions else sorted(filter(None, regions))

    def deployment(self, target: Target) -> FoundDeployment:
        layers = self._choice.layers(target)
        configs = layers.configs
        template = configs[-1].template if configs else self.template
        no_echo = no_echo_parameters(template, self.templates)
        stays = all(config.fits_parameter_file for config in self._used)
        given, missing, uncertain_values = {}, list[str](), list[str]()
        for name, parameter in template.parameters.items():
            if problem := layers.undecided.get(name):
                given[name] = GivenValue(at=problem.at or parameter.at, problem=problem, may_be_unset=True)
                uncertain_values.append(name)
                continue
            value = self._given(parameter, configs, target.env)
            if value and not stays:
                value = _fit_to_copy(parameter, value, is_no_echo=name in no_echo)
            if value:
                given[name] = value
            if value.problem if value else parameter.default is None:
                in_place = [config.settings[name] for config in configs if stays and name in config.settings]
                stops = in_place[-1].fault if in_place else parameter.default is None
                (missing if stops else uncertain_values).append(name)
        return FoundDeployment(
            path=template.path,
            at=configs[-1].at if configs else Position(template.path),
            template=template,
            nested=nested_sources(template, self.templates),
            name=next((config.stack_name for config in reversed(configs) if config.stack_name), None),
            profile=next((config.profile for config in reversed(configs) if config.profile), None),
            is_configured=bool(configs),
            files=tuple(config.path for config in configs if stays),
            section=next((config.section for config in configs if stays and config.section), None),
            given=given,
            no_echo=no_echo,
            missing=missing,
            uncertain_values=uncertain_values,
        )

    def todos(self, targets: Targets) -> list[Problem]:
        found = list(self._choice.not_taken.values())
        for layers in map(self._choice.layers, self.targets(targets)):
            found += (*layers.undecided.values(), *layers.notes)
        return list(dict.fromkeys([*found, *self._assumptions(), *self._unset_env_parameter(targets)]))

    def _assumptions(self) -> Iterator[Problem]:
        at = Position(self.template.path)
        if self._env_in_name and not (self._env_in_folder or any(config.env for config in self.configs)):
            message = f"the stack {self.name} is only in {self._env_in_name}, as its template's name suggests"
            yield Problem(message=message, at=at, fix="if it is deployed elsewhere, change its `environments`")
        for config in (config for config in self._used if config.is_env_guessed):
            message = f"{config.stack_name} is taken to be in {config.env}, as that name suggests"
            yield Problem(message=message, at=config.at, fix="if it is not, change the stack's `environments`")
        if nested_sources(self.template, self.templates):
            message = "the local files under `nested` will be deployed in place of the children's URLs"
            fix = "check that each is the source of what is in S3, and add to `stacks` any that is also deployed alone"
            yield Problem(message=message, at=at, fix=fix)

    def _unset_env_parameter(self, targets: Targets) -> list[Problem]:
        """A warning if no file sets a parameter such as Stage, whose name only suggests what it holds."""
        if (parameter := env_parameter_of(self.template)) is None:
            return []
        name, default = parameter.name, parameter.default
        deployments = {target.env: self.deployment(target) for target in self.targets(targets)}
        found = {env: deployment.given for env, deployment in deployments.items() if not deployment.uncertain_values}
        if default is None:
            unsure = [env for env, given in found.items() if name in given and given[name].is_assumed]
            message = f"no file sets {name} in {', '.join(unsure)}, so it is assumed to be the environment's name"
            fix = "check that against the deployed stack"
        else:
            unset = [env for env, given in found.items() if name not in given and env != default]
            unsure = [env for env in unset if is_other_env(default, env, targets.regions)]
            message = f"no file sets {name} in {', '.join(unsure)}, so it keeps its default, {default}"
            fix = "if it should be the environment's name, give it `{value: \"${env}\"}` under the stack's `parameters`"
        return [Problem(message=message, at=parameter.at, fix=fix)] if unsure else []

    def problems(self) -> list[Problem]:
        return [problem for config in self._used for problem in self._problems_of(config)]

    @cached_property
    def _choice(self) -> FileChoice:
        return FileChoice(self.configs, self.top, others_name_envs=self.others_name_envs)

    @property
    def _used(self) -> list[StackConfig]:
        return self._choice.used

    @property
    def _env_in_folder(self) -> str | None:
        return self.env_names.of_folder(self.template.path.parent.relative_to(self.top))

    @cached_property
    def _env_in_name(self) -> str | None:
        """The environment in a name such as app-dev.yaml. `test` counts only if another has such a template too."""
        path = self.template.path
        env = self.env_names.of_file(Path(path.name), None)
        if env not in (*OFTEN_NOT_ENVIRONMENTS, "stage"):
            return env
        beside = (sibling for sibling in self.templates if sibling.parent == path.parent and sibling != path)
        others = filter(None, (self.env_names.of_file(Path(sibling.name), None) for sibling in beside))
        twins = (path.with_name(as_word(env or "").sub(other, path.name)) for other in others if other != env)
        return env if any(twin in self.templates for twin in twins) else None

    def _problems_of(self, config: StackConfig) -> Iterator[Problem]:
        if extra := [name for name in config.settings if name not in config.template.parameters]:
            lacks = f"{Position(config.template.path)} declares no {', '.join(extra)}"
            message = f"{lacks}, so the other values were copied into the manifest"
            fix = "remove what is not used, and run init again with --force"
            yield Problem(message=message, at=config.settings[extra[0]].at, fix=fix)
        for name, setting in config.settings.items():
            if setting.differs_in_sam:
                message = f"{name} is taken as it is typed, and SAM CLI would read another text"
                yield Problem(message=message, at=setting.at, fix="if SAM CLI reads this file, name it *.sam.yaml")

    def _given(self, parameter: Parameter, configs: Sequence[StackConfig], env: str) -> GivenValue | None:
        """What the most specific of the files that set it gives: by environment, then by region."""
        name = parameter.name
        setting_it = [config for config in configs if name in config.settings]
        if problem := self._set_elsewhere(parameter, env, setting_it):
            return GivenValue(at=problem.at or parameter.at, problem=problem)
        if not setting_it:
            allowed = parameter.constraints.allowed_values
            is_env = parameter is env_parameter_of(configs[-1].template if configs else self.template)
            if is_env and parameter.default is None and (allowed is None or env in allowed):
                return GivenValue(at=parameter.at, source=Address(LITERAL, env), is_assumed=True)
            return None
        setting = setting_it[-1].settings[name]
        if setting.fault or setting.keeps_previous:
            return GivenValue(at=setting.at, problem=setting.fault, keeps_previous=setting.keeps_previous)
        return GivenValue(at=setting.at, source=setting_it[-1].sources.get(name) or Address(LITERAL, setting.text))

    def _set_elsewhere(self, parameter: Parameter, env: str, setting_it: Sequence[StackConfig]) -> Problem | None:
        """A problem if a file whose values were not taken may set the parameter."""
        name, default = parameter.name, parameter.default
        is_own = any(config.env for config in setting_it)
        for unusable in self.unusable:
            if name in unusable.parameters and (unusable.env == env or (unusable.env is None and not is_own)):
                return unusable.problem
        rival_envs = () if is_own else (env,) if setting_it else (env, None)
        unset = env if default is None and parameter is env_parameter_of(self.template) else default
        for setting in (config.settings.get(name) for config in self.ambiguous if config.env in rival_envs):
            if setting and (setting.fault or setting.keeps_previous or setting_it or setting.text != unset):
                message = f"{name} of the stack {self.name} may be set here"
                return Problem(message=message, at=setting.at, fix="put the template's name in the file's name")
        return None


def _fit_to_copy(parameter: Parameter, given: GivenValue, *, is_no_echo: bool) -> GivenValue | None:
    """Turn a value into a problem if the manifest must not hold it, or cannot give it. None leaves the default."""
    source, fix = given.source, "give it a value under the stack's `parameters`"
    if source is None:
        return given
    if given.text is not None and (why := why_hidden(parameter, given.text, is_no_echo=is_no_echo)):
        if given.text == parameter.default:
            return None
        reason, fix = f"{why}, so its value is not copied", "keep it in AWS, and add a `secret:` key of its name"
        fix += "" if is_no_echo else "; if it is no credential, give it under the stack's `parameters`"
    elif UNWRITABLE.search(source.name):
        reason = "is not text"
    elif parameter.ssm_value_type and given.text is None:
        reason = "takes a parameter's name, and that name is itself read from AWS"
    elif source.kind == SSM and is_no_echo and parameter.type != "String":
        reason, fix = "is NoEcho, and a secret's reference fits only a String", "declare it as String"
    else:
        return given
    return GivenValue(at=given.at, problem=Problem(message=f"{parameter.name} {reason}", at=given.at, fix=fix))
