"""Find a repository's stacks, in two steps, since stacks and roots together decide what names an environment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bridge.adoption.names import consumer_names, hyphenated, short_name
from bridge.adoption.stacks.cdk_apps import CdkApp, find_assemblies, without_synthesized
from bridge.adoption.stacks.file_pairing import SAYS_PARAMETERS, nearness, pair_files
from bridge.adoption.stacks.find_templates import find_templates
from bridge.adoption.stacks.found_stack import FoundStack, StackConfig
from bridge.adoption.stacks.sceptre_stacks import read_projects
from bridge.adoption.stacks.template_stack import TemplateStack
from bridge.adoption.stacks.unusable_files import UnusableFile, find_unusable
from bridge.cloudformation.parsing.template import Template
from bridge.model.naming_conventions import EnvNames, as_word, other_words, region_in
from bridge.model.problems import Position, Problem
from bridge.output.user_files import FoundFiles
from bridge.parameter_files.samconfig import DEFAULT_SECTION
from bridge.terraform.hcl.module import Module

_Unnamed = tuple[Path, Callable[..., FoundStack]]  # the path that a stack is named after, and what makes it


class StackSearch:
    """A repository's templates, files of values and CDK apps, which become stacks once the environments are known."""

    def __init__(self, files: FoundFiles, modules: Iterable[Module], top: Path, problems: list[Problem]) -> None:
        self._assemblies = list(find_assemblies(files.kept, problems))
        paths = without_synthesized(files.kept, self._assemblies)
        self._files, self._top = replace(files, kept=paths), top
        found = find_templates(paths, modules, problems)
        self._templates = found.templates
        self._sceptre = read_projects(self._files, top, found.templates, problems)
        others = [path for path in paths if path not in self._sceptre.files]
        tops = [template for path, template in found.templates.items() if path not in found.local_children]
        self._pairing = pair_files(others, found.templates, tops, top, problems)
        self._pairing.taken |= self._sceptre.files
        parts = {**self._sceptre.unused, **found.parts}
        self._stacks: list[Template] = []
        for path, template in found.templates.items():
            is_deployed_otherwise = path in found.local_children or path in self._sceptre.deployed
            if path in self._pairing.configs or not (is_deployed_otherwise or path in parts):
                self._stacks.append(template)
            elif not (is_deployed_otherwise or path in found.uploaded_children):
                problems.append(parts[path])

    @property
    def has_templates(self) -> bool:
        return bool(self._templates or self._assemblies)

    @property
    def declared_envs(self) -> list[str | None]:
        """The names that the stacks' files give to environments."""
        return [config.declared_env for configs in self._pairing.configs.values() for config in configs]

    def stacks(self, env_names: EnvNames, problems: list[Problem]) -> list[FoundStack]:
        unusable = find_unusable(self._files, self._stacks, self._pairing, self._top, env_names, problems)
        placed = {template: self._with_envs(template, self._pairing.configs, env_names) for template in self._stacks}
        every = [config for configs in (*placed.values(), *self._sceptre.stacks.values()) for config in configs]
        unnamed: list[_Unnamed] = []
        for template, found in placed.items():
            found += self._empty_files(template, found, env_names)
            unnamed += self._of_template(template, found, every, unusable[template.path], env_names)
        for path, configs in self._sceptre.stacks.items():
            configs = [replace(config, env=env_names.spelling(config.env) or config.env) for config in configs]
            template = configs[0].template
            unnamed.append((path, partial(TemplateStack, path=template.path, template=template, configs=configs)))
        for assembly in self._assemblies:
            folder = assembly.at.file.parent
            path = folder / "app" if folder == self._top else folder
            unnamed.append((path, partial(CdkApp, path=assembly.folder, assembly=assembly)))
        names = consumer_names(path.relative_to(self._top) for path, _ in unnamed)
        return [
            make(name=name, top=self._top, templates=self._templates, env_names=env_names)
            for name, (_, make) in zip(names, unnamed, strict=True)
        ]

    def _with_envs(
        self, template: Template, configs: Mapping[Path, Sequence[StackConfig]], names: EnvNames
    ) -> list[StackConfig]:
        own_name = short_name(Path(template.path.name))
        has_one_file = len(self._pairing.configs.get(template.path, ())) == 1
        without = "" if names.of_file(Path(own_name), None) and has_one_file else own_name
        return [_with_env(config, self._top, names, without) for config in configs.get(template.path, ())]

    def _empty_files(self, template: Template, found: Sequence[StackConfig], names: EnvNames) -> list[StackConfig]:
        """An environment's file that sets nothing still says that the stack is deployed there."""
        top, own = self._top, template.path.relative_to(self._top).as_posix()
        patterns = {_without_env(config, top) for config in found if config.env and not config.describes_deploy}
        empty = [
            StackConfig(at=Position(path), template=template, settings={}, region=region_in(path.relative_to(top)))
            for path in self._pairing.empty
        ]

        def is_its(config: StackConfig) -> bool:
            path = config.path.relative_to(top)
            is_only = len(self._stacks) == 1 and SAYS_PARAMETERS.search(path.as_posix())
            is_hinted = is_only or nearness(config.path, template, top)[0]
            is_plain = not other_words(path, f"{own} {config.env}")
            return _without_env(config, top) in patterns or bool(is_hinted and is_plain)

        placed = self._with_envs(template, {template.path: empty}, names)
        return [config for config in placed if config.env and is_its(config)]

    def _of_template(
        self,
        template: Template,
        found: Sequence[StackConfig],
        every: Sequence[StackConfig],
        unusable: Sequence[UnusableFile],
        names: EnvNames,
    ) -> Iterator[_Unnamed]:
        """A template is one stack, unless several files each deploy it to one place. `every` has all configs."""
        has_sections = any(config.section not in (None, DEFAULT_SECTION) for config in every)
        configs = _with_default_sections_placed(found, has_sections=has_sections)
        ambiguous = self._with_envs(template, self._pairing.ambiguous, names)
        make = partial(
            TemplateStack,
            path=template.path,
            template=template,
            unusable=unusable,
            others_name_envs=any(config.env for config in every),
        )
        whole = [config for config in configs if config.describes_deploy]
        if not any(_overlap(one, other) for number, one in enumerate(whole) for other in whole[:number]):
            yield template.path.with_suffix(""), partial(make, configs=configs, ambiguous=ambiguous)
            return
        ambiguous += (config for config in configs if not config.describes_deploy)
        stacks: list[tuple[Path, list[StackConfig]]] = []
        for config in whole:
            path = _without_env(config, self._top)
            group = next(
                (group for at, group in stacks if at == path and not any(_overlap(config, one) for one in group)), None
            )
            if group is None:
                stacks.append((path, group := []))
            group.append(config)
        yield from ((path, partial(make, configs=group, ambiguous=ambiguous)) for path, group in stacks)


def _with_env(config: StackConfig, top: Path, names: EnvNames, without: str) -> StackConfig:
    if config.section and config.section != DEFAULT_SECTION:
        spelled = hyphenated(config.section)[:100]
        return replace(config, env=names.spelling(config.section) or spelled or DEFAULT_SECTION)
    if in_path := names.of_file(config.path.relative_to(top), config.declared_env, without=without):
        return replace(config, env=in_path)
    in_name = names.of_file(Path(hyphenated(config.stack_name or "")), None, without=without)
    return replace(config, env=in_name, is_env_guessed=bool(in_name))


def _with_default_sections_placed(configs: Sequence[StackConfig], *, has_sections: bool) -> list[StackConfig]:
    """Make a samconfig's `default` section an environment of its own, if it deploys beside other sections.

    SAM's other sections take nothing from `default`.
    """
    placed = []
    for config in configs:
        is_twin = any(
            other is not config and other.path == config.path and other.env == config.env for other in configs
        )
        is_apart = has_sections and bool(config.settings or config.stack_name)
        is_unplaced = config.env is None and (is_apart or any(other.env for other in configs))
        if config.section != DEFAULT_SECTION or not (is_twin or is_unplaced):
            placed.append(config)
        elif config.settings or config.stack_name:
            placed.append(replace(config, env=DEFAULT_SECTION, is_env_guessed=False))
    return placed


def _overlap(one: StackConfig, other: StackConfig) -> bool:
    return None in (one.env, other.env) or (one.env == other.env and one.shares_a_region(other))


def _without_env(config: StackConfig, top: Path) -> Path:
    path = config.path.relative_to(top).with_suffix("").as_posix()
    kept = as_word(config.env).sub("", path) if config.env else path
    return top.joinpath(*filter(None, map(hyphenated, kept.split("/"))))
