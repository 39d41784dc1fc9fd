"""The records of a stack that `init` found: what each file says of it, and what it gets in one target."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridge.adoption.targets import Targets
from bridge.cloudformation.parsing.template import Parameter, Template
from bridge.manifest import Target
from bridge.model.address import Address
from bridge.model.credentials import why_credential
from bridge.model.naming_conventions import EnvNames, environment_variable
from bridge.model.problems import Position, Problem
from bridge.parameter_files.model import ParameterSetting

LITERAL = "value"  # the kind of an address that holds the value itself


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class StackConfig:
    """A parameter file, a section of a samconfig, or one of Sceptre's stack configs."""

    at: Position
    template: Template
    settings: Mapping[str, ParameterSetting]  # by the template's names; one in `sources` has no text
    sources: Mapping[str, Address] = field(default_factory=dict)  # values that are read from AWS
    env: str | None = None  # None for any, or until the path is looked at
    is_env_guessed: bool = False  # only the deployed name suggests it
    region: str | None = None
    section: str | None = None
    stack_name: str | None = None
    profile: str | None = None  # that SAM CLI deploys with
    describes_deploy: bool = False  # it describes a deploy, and is no layer of values for one
    fits_parameter_file: bool = True  # `parameter_file` would give the template these very settings

    @property
    def path(self) -> Path:
        return self.at.file

    @property
    def declared_env(self) -> str | None:
        parameter = env_parameter_of(self.template)
        return setting.text if parameter and (setting := self.settings.get(parameter.name)) else None

    def shares_a_region(self, other: "StackConfig") -> bool:
        return self.region == other.region or None in (self.region, other.region)


def env_parameter_of(template: Template) -> Parameter | None:
    strings = {
        name: parameter
        for name, parameter in template.parameters.items()
        if parameter.type == "String" and not parameter.no_echo
    }
    return strings.get(environment_variable(strings) or "")


def why_hidden(parameter: Parameter, text: str, *, is_no_echo: bool) -> str | None:
    """Why this text of the parameter may be neither copied nor shown. The reason follows the parameter's name."""
    if is_no_echo:
        return "is NoEcho" if text else None
    names = () if parameter.ssm_value_type else (parameter.name,)  # its text is only a name
    return (why := why_credential(*names, text=text)) and f"may be a credential ({why})"


@dataclass(frozen=True, kw_only=True, slots=True)
class GivenValue:
    """A parameter's value or source, or why it is not known."""

    at: Position
    source: Address | None = None
    problem: Problem | None = None
    is_assumed: bool = False  # no file sets it, and it is taken for the environment's name
    keeps_previous: bool = False  # UsePreviousValue, so the deploy tool supplies it
    may_be_unset: bool = False  # with a problem: by one reading of the files, it keeps its default

    @property
    def text(self) -> str | None:
        return self.source.name if self.source and self.source.kind == LITERAL else None


@dataclass(frozen=True, kw_only=True, slots=True)
class FoundDeployment:
    """What the repository's own files give one stack in one target."""

    path: Path  # the stack's, unless this target has a template of its own
    at: Position
    template: Template | None = None  # None for a CDK app
    select: tuple[str, ...] = ()
    nested: Mapping[str, Path] = field(default_factory=dict)
    name: str | None = None  # as deployed, if a file gives it
    profile: str | None = None  # that SAM CLI deploys with
    is_configured: bool = False  # a file says that the stack is deployed here
    files: tuple[Path, ...] = ()  # for `parameter_file`; with none, the manifest has to hold the values
    section: str | None = None
    given: Mapping[str, GivenValue] = field(default_factory=dict)  # without the parameters that no file sets
    no_echo: Collection[str] = ()
    missing: Sequence[str] = ()  # parameters that stop generation until they get a value
    uncertain_values: Sequence[str] = ()  # those whose value is not known, and which would silently get another

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return self.template.parameters if self.template else {}

    @property
    def lacks_name(self) -> bool:
        return bool(self.template and not self.name)


@dataclass(frozen=True, kw_only=True, eq=False)
class FoundStack(ABC):
    """A stack that will get an entry in the manifest: a template with its files, or a CDK app."""

    name: str
    path: Path  # of its template, or of a CDK app's assembly
    top: Path
    templates: Mapping[Path, Template]  # all of the repository's
    env_names: EnvNames

    @property
    @abstractmethod
    def own_envs(self) -> list[str]:
        """The environments that its files name. With none, the stack is in every environment."""

    @property
    def unusable_envs(self) -> list[str]:
        return []

    @property
    def default_env(self) -> str | None:
        return None

    @property
    def files(self) -> dict[Path, str | None]:
        """Each file that gives it values, and that file's environments."""
        return {}

    @property
    def other_parameters(self) -> Collection[str]:
        """The parameters that a key would bind, and that are in no deployment's template."""
        return ()

    @abstractmethod
    def regions(self, env: str) -> list[str]:
        """The regions that its files name for an environment."""

    def only_regions(self, env: str) -> list[str]:
        """The regions that its files confine it to. With none, it is in all of the environment's."""
        return self.regions(env)

    @abstractmethod
    def deployment(self, target: Target) -> FoundDeployment: ...

    @abstractmethod
    def todos(self, targets: Targets) -> list[Problem]:
        """What the manifest's reader must check or do about this stack."""

    def problems(self) -> list[Problem]:
        """What else is wrong with its files."""
        return []

    def targets(self, targets: Targets) -> list[Target]:
        envs = [env for env in self.own_envs or targets.regions if env in targets.regions]
        return [Target(env, region) for env in envs for region in self.only_regions(env) or targets.regions[env]]
