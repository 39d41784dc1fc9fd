"""Find the parameter files, and the template that each is for."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.adoption.names import hyphenated, short_name, words
from bridge.adoption.stacks.find_templates import MAX_FILE_SIZE, is_terraform_json
from bridge.adoption.stacks.found_stack import StackConfig, env_parameter_of
from bridge.cloudformation.parsing.template import Template
from bridge.document import read_text
from bridge.manifest.names import REGION
from bridge.model.address import fold
from bridge.model.naming_conventions import USUAL_ENVS, USUAL_NAMES, as_word, is_shared, other_words, region_in
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, Position, Problem
from bridge.parameter_files.model import Destination, ParameterSetting, StackFiles
from bridge.parameter_files.reading import ParameterFileReader
from bridge.parameter_files.samconfig import carried_table

SAYS_PARAMETERS = re.compile(r"(?<![a-z])(param(eter)?s?|overrides?)(?![a-z])", re.IGNORECASE)
DOCUMENTS = (".json", ".yaml", ".yml")
_SUFFIXES = (*DOCUMENTS, ".toml", ".ini", ".cfg", ".conf", ".config", ".env", ".properties", ".params", ".txt")
_SAYS_SETTINGS = re.compile(r"(?<![a-z])(config|envs?|environments?)(?![a-z])", re.IGNORECASE)
_MEANT_AS_PARAMETERS = re.compile(r"""\A\s*[\[-].*?(ParameterKey|parameter_key)["']?\s*:|\A\s*\[\s*"\w+=""", re.DOTALL)
_NAMES_A_TEMPLATE = re.compile(r"template-file-path|stack_name|parameter_overrides")
_SAM_TEMPLATES = ("template.yaml", "template.yml", "template.json")
_EMPTY = re.compile(r"""\s*(\[\s*\]|\{\s*("Parameters"\s*:\s*\{\s*\}\s*)?\})\s*""")
_EXAMPLE_WORDS = {"example", "examples", "sample", "samples", "fixture", "fixtures", "testdata", "tests"}
_BUILD_WORDS = "aws sam build built dist out output package packaged template"  # as in .aws-sam/build/template.yaml


@dataclass(kw_only=True, slots=True)
class Pairing:
    """The parameter files of each template, and the files for which no one template was found."""

    configs: dict[Path, list[StackConfig]] = field(default_factory=dict)  # by template
    ambiguous: dict[Path, list[StackConfig]] = field(default_factory=dict)  # files that fit several equally well
    unmatched: dict[Path, Problem] = field(default_factory=dict)  # parameter files of no stack; not reported yet
    empty: list[Path] = field(default_factory=list)  # files that set nothing, so only their paths tell their stack
    taken: set[Path] = field(default_factory=set)  # files that are accounted for


def pair_files(
    paths: Iterable[Path],
    templates: Mapping[Path, Template],
    stacks: Sequence[Template],
    top: Path,
    problems: list[Problem],
) -> Pairing:
    """A file may name any of `templates`. One that names none goes to the one of `stacks` that it fits best."""
    pairing, reader = Pairing(taken=set(templates)), ParameterFileReader()
    declared = {fold(name) for template in stacks for name in template.parameters}
    texts = dict(_likely_files([path for path in paths if path not in templates], declared)) if templates else {}

    def add(found: dict[Path, list[StackConfig]], config: StackConfig) -> None:
        pairing.taken.add(config.path)
        if is_example(config.path, config.template, top):
            message = "this is taken for an example, so its values were not taken"
            fix = "if it is deployed, add it to its stack's `parameter_file`"
            problems.append(Problem(message=message, at=Position(config.path), fix=fix))
        else:
            found.setdefault(config.template.path, []).append(config)

    lost: list[tuple[Path, Problem]] = []
    for path in texts:
        for destination in reader.destinations(path):
            files = reader.read([path], destination.section or "", destination.at)
            if template := _named_template(destination, files, templates, stacks, top):
                add(pairing.configs, _config(path, files, template, top, destination))
                pairing.taken |= {setting.at.file for setting in files.settings.values()}
            elif files.settings or files.stack_name or not destination.section:
                message = "the template that this file deploys was not found, so its values were not taken"
                lost.append((path, Problem(message=message, at=destination.at, fix="add the stack by hand")))
    problems += (problem for path, problem in lost if path in pairing.taken)
    pairing.unmatched |= {path: problem for path, problem in lost if path not in pairing.taken}
    for path, text in texts.items():
        if path in pairing.taken or reader.destinations(path):
            continue
        if _EMPTY.fullmatch(text):
            pairing.empty.append(path)
            continue
        files = reader.read([path], "", Position(path))
        if files.problems:
            if _MEANT_AS_PARAMETERS.match(text):
                pairing.unmatched[path] = files.problems[0]
            continue
        owners = _owners(path, files, stacks, top)
        for owner in owners:
            add(pairing.configs if len(owners) == 1 else pairing.ambiguous, _config(path, files, owner, top, None))
        message = f"this parameter file fits {listed(owners) or 'no template'}, so its values were not taken"
        problem = Problem(message=message, at=Position(path), fix="put its template's name in its name")
        if len(owners) > 1:
            problems.append(problem)
        elif not owners and files.settings and (_MEANT_AS_PARAMETERS.match(text) or _is_for_codepipeline(files)):
            pairing.unmatched[path] = problem
    return pairing


def may_hold_parameters(path: Path) -> bool:
    is_named_so = path.suffix.lower() in _SUFFIXES and not is_terraform_json(path)
    return is_named_so and path.is_file() and path.stat().st_size <= MAX_FILE_SIZE


def is_example(path: Path, template: Template, top: Path) -> bool:
    """Whether the file's path marks it as an example. A template that is itself one may have files of its own."""
    words = other_words(path.relative_to(top), template.path.relative_to(top).as_posix())
    return not _EXAMPLE_WORDS.isdisjoint(words)


def is_about_tags(path: Path) -> bool:
    """Whether the file is named as one of tags, which often share names with parameters."""
    return "tags" in words(path.name.lower())


def listed(templates: Iterable[Template]) -> str:
    names = [str(Position(template.path)) for template in templates]
    return " and ".join(names[:3]) + " and more" * (len(names) > 3)


def nearness(path: Path, template: Template, top: Path) -> tuple[bool, int]:
    """Whether a file is named after the template, and how deep the folder lies that holds both."""
    name = short_name(template.path.relative_to(top))
    common = next(folder for folder in template.path.parents if path.is_relative_to(folder))
    return name.lower() not in USUAL_ENVS and _mentions(path.relative_to(common), name), len(common.parts)


def _likely_files(paths: Iterable[Path], declared: Collection[str]) -> Iterator[tuple[Path, str]]:
    """The files that are worth parsing, with their texts. Parsing is slow, and most files mention no parameter."""
    for path in filter(may_hold_parameters, paths):
        with suppress(BridgeError):
            text = read_text(path)
            is_marked = "samconfig" in path.name or _NAMES_A_TEMPLATE.search(text) or _MEANT_AS_PARAMETERS.match(text)
            if (
                is_marked
                or _EMPTY.fullmatch(text)
                or any(fold(word) in declared for word in set(re.findall(r"\w+", text)))
            ):
                yield path, text


def _is_for_codepipeline(files: StackFiles) -> bool:
    return files.contents[0].format == "codepipeline"


def _named_template(
    destination: Destination,
    files: StackFiles,
    templates: Mapping[Path, Template],
    stacks: Sequence[Template],
    top: Path,
) -> Template | None:
    """The template that a samconfig's section or a Git sync file deploys.

    SAM's paths start where it runs, mostly beside its samconfig. Git sync's start at the repository's root.
    """
    path = destination.at.file

    def first(names: Iterable[str], folders: Sequence[Path]) -> Template | None:
        options = (normal(folder / name) for name in names for folder in folders)
        return next((templates[option] for option in options if option in templates), None)

    if not destination.section:
        roots = [folder for folder in path.parents if (folder / ".git").exists()]
        return first(destination.templates, [*roots[:1], top, *path.parents])
    if named := first(destination.templates[:1], path.parents):
        return named
    source = first(destination.templates, path.parents)
    if not source and any(
        other_words(Path(named_path), f"{_BUILD_WORDS} {destination.section}")
        for named_path in destination.templates
        if named_path
    ):
        return None  # it names a template that is not here, and is no build of one that is
    beside = [stack for stack in stacks if stack.path.parent == path.parent]
    usual = source or first(_SAM_TEMPLATES, [path.parent])
    owners = _owners(path, files, stacks, top) if files.settings else []
    options = [stack for stack in beside if not source and stack.path.stem == destination.section]
    options += [usual] if usual else []
    options += (candidates[0] for candidates in (owners, beside) if len(candidates) == 1)
    if not files.settings:
        return next(iter(options), None if beside else first(_SAM_TEMPLATES, [path.parent.parent]))
    known = {option: len(_by_parameter(files.settings, option).keys() & option.parameters.keys()) for option in options}
    # Names go stale, so a template in another folder takes the place only of one that has few of them.
    if usual and 2 * known[usual] > len(files.settings):
        options = [option for option in options if option is usual or option in beside]
    return max((option for option in options if known[option]), key=known.__getitem__, default=None)


def _config(path: Path, files: StackFiles, template: Template, top: Path, where: Destination | None) -> StackConfig:
    settings = _by_parameter(files.settings, template)
    if files.problems:  # the file may set anything, and stops the stack until it is mended
        fault = files.problems[0]
        settings = dict.fromkeys(template.parameters, ParameterSetting(at=fault.at or Position(path), fault=fault))
    region = where and where.region
    profile = carried_table(files.carried("samconfig"), "deploy").get("profile")
    return StackConfig(
        at=where.at if where else Position(path),
        template=template,
        settings=settings,
        region=region if region and REGION.fullmatch(region) else region_in(path.relative_to(top)),
        section=where.section if where else None,
        stack_name=files.stack_name,
        profile=profile if isinstance(profile, str) and profile != "default" else None,
        describes_deploy=where is not None,
        fits_parameter_file=files.settings.keys() <= template.parameters.keys(),
    )


def _by_parameter(settings: Mapping[str, ParameterSetting], template: Template) -> dict[str, ParameterSetting]:
    """The settings by the template's names. A name in snake case stands for the one parameter with its letters."""
    found = {}
    for name, setting in settings.items():
        alike = [parameter for parameter in template.parameters if name.islower() and fold(parameter) == fold(name)]
        meant = alike[0] if len(alike) == 1 and alike[0] not in settings else name
        if meant in found:
            fault = Problem(message=f"{meant} is given twice", at=setting.at, fix="keep one")
            setting = replace(setting, fault=fault)
        found[meant] = setting
    return found


def _owners(path: Path, files: StackFiles, stacks: Sequence[Template], top: Path) -> list[Template]:
    ranks = {template: rank for template in stacks if (rank := _fit(path, files, template, top))}
    best = max(ranks.values(), default=None)
    return [template for template, rank in ranks.items() if rank == best]


def _fit(path: Path, files: StackFiles, template: Template, top: Path) -> tuple[int, ...] | None:
    """Rank how well a file fits a template: named after it, then near it. Higher is better, and None is no fit.

    Only a file whose path has the template's name may set values that the template lacks.
    """
    names = _by_parameter(files.settings, template).keys()
    known = len(names & template.parameters.keys())
    if 2 * known <= len(names):
        return None
    name = short_name(template.path.relative_to(top))
    is_named, closeness = nearness(path, template, top)
    is_in_its_folder = _mentions(path.relative_to(top), name)
    if known < len(names) and not is_in_its_folder:
        return None
    content = files.contents[0]
    # Other tools' files have a `parameters` mapping too.
    if (content.is_flat or content.format == "gitsync") and not _is_meant_for(path, files, template, top):
        return None
    return is_named, closeness, len(name) * is_named, known == len(names), is_in_its_folder


def _is_meant_for(path: Path, files: StackFiles, template: Template, top: Path) -> bool:
    """Whether anything but its names suggests that a file of a common form holds the template's parameters."""
    relative = path.relative_to(top)
    if SAYS_PARAMETERS.search(relative.as_posix()):
        return not is_about_tags(path)
    if is_about_tags(path) or not any(name in template.parameters or "_" in name for name in files.settings):
        return False
    parameter = env_parameter_of(template)
    if parameter and files.settings.keys() == {parameter.name} and path.parent != template.path.parent:
        return False
    names_env = USUAL_NAMES.of_file(relative, None) or (parameter and parameter.name in files.settings)
    is_near = nearness(path, template, top)[0] or path.parent == template.path.parent
    is_for_all = is_shared(path, template.path.name)
    return bool(names_env or is_near or is_for_all or _SAYS_SETTINGS.search(relative.as_posix()))


def _mentions(path: Path, name: str) -> bool:
    wanted, spelled = (hyphenated(text).lower() for text in (name, str(path)))
    return bool(wanted and as_word(wanted).search(spelled))
