"""What one of a repository's files says about a stack."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.cloudformation.parsing.template import Parameter, Template
from bridge.model.address import Address
from bridge.model.naming_conventions import environment_variable
from bridge.model.problems import Position
from bridge.parameter_files.model import ParameterSetting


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
    is_whole: bool = False  # it describes a deploy, and is no layer of values for one
    can_stay: bool = True  # `parameter_file` would give the template these very settings

    @property
    def path(self) -> Path:
        return self.at.file

    @property
    def declared_env(self) -> str | None:
        parameter = env_parameter_of(self.template)
        return setting.text if parameter and (setting := self.settings.get(parameter.name)) else None


def env_parameter_of(template: Template) -> Parameter | None:
    strings = {name: each for name, each in template.parameters.items() if each.type == "String" and not each.no_echo}
    return strings.get(environment_variable(strings) or "")
