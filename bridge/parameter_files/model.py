"""What a stack's parameter files hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from bridge.model.problems import Position, Problem

# A setting other than a parameter. A Path was a relative path in the file.
Data: TypeAlias = "str | int | bool | Path | list[Data] | dict[str, Data]"


@dataclass(frozen=True, kw_only=True, slots=True)
class ParameterSetting:
    """A setting is what a file gives one parameter."""

    at: Position
    text: str = ""
    items: tuple[str, ...] | None = None  # where it is written as a list
    fault: Problem | None = None  # why its value is not known; an error unless something outranks the file
    keeps_previous: bool = False  # UsePreviousValue: only the deployed stack knows the value
    differs_in_sam: bool = False  # the file may be meant for SAM CLI, which would read another text


@dataclass(frozen=True, kw_only=True, slots=True)
class FileContent:
    settings: Mapping[str, ParameterSetting]
    format: str | None = None  # the output format that takes `carried`
    carried: Mapping[str, Data] = field(default_factory=dict)
    stack_name: str | None = None
    place: Mapping[str, ParameterSetting] = field(default_factory=dict)  # its `region` and `profile`
    is_flat: bool = False  # only names and values, a form that many other files have too


@dataclass(frozen=True, kw_only=True, slots=True)
class Destination:
    """A destination says what a samconfig's section or a Git sync file deploys, and where."""

    at: Position
    section: str | None = None
    templates: tuple[str, ...] = ()  # as written; the first may be a build's output, and the next its source
    region: str | None = None


@dataclass(frozen=True, kw_only=True)
class StackFiles:
    """These are a stack's parameter files, applied in order. If there are `problems`, the rest is incomplete."""

    paths: tuple[Path, ...] = ()
    contents: tuple[FileContent, ...] = ()
    problems: tuple[Problem, ...] = ()

    @cached_property
    def settings(self) -> dict[str, ParameterSetting]:
        return {name: setting for content in self.contents for name, setting in content.settings.items()}

    @property
    def stack_name(self) -> str | None:
        return next((content.stack_name for content in reversed(self.contents) if content.stack_name), None)

    def carried(self, format: str) -> dict[str, Data]:
        """Return what the files of this format hold besides parameters. Mappings, such as tags, are merged by key."""
        merged: dict[str, Data] = {}
        for content in self.contents:
            for name, data in content.carried.items() if content.format == format else ():
                earlier = merged.get(name)
                merged[name] = earlier | data if isinstance(earlier, dict) and isinstance(data, dict) else data
        return merged


def unknown_setting(name: str, reason: str, at: Position, fix: str) -> ParameterSetting:
    return ParameterSetting(at=at, fault=Problem(message=f"{name} {reason}", at=at, fix=fix))
