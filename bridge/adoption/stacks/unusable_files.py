"""Find the files that look like a stack's parameters, and whose values cannot be taken."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.adoption.names import key_name, name_parts, short_name
from bridge.adoption.stacks.file_pairing import (
    DOCUMENTS,
    SAYS_PARAMETERS,
    Pairing,
    is_about_tags,
    is_example,
    listed,
    may_hold_parameters,
    nearness,
)
from bridge.cloudformation.parsing.template import Template
from bridge.document import parse_document, read_text
from bridge.manifest.loading import FILE_NAME
from bridge.model.naming_conventions import EnvNames, environment_variable
from bridge.model.problems import BridgeError, Position, Problem
from bridge.output.user_files import FoundFiles, files_within

_TEMPLATE = re.compile(r"""AWSTemplateFormatVersion|\bResources["']?\s*:.*AWS::\w+::""", re.DOTALL)
# These find names in any syntax, even a broken one.
_KEY = re.compile(r"""(?<![\w$./-])(\w+)\\?["']?\s*[:=](?![:/]/|:)""")  # Size: a, "Size": "a", Size=a
_NAMED = re.compile(r"""\b(?:ParameterKey|key|name)["']?\s*[:=]\s*["']?(\w+)""", re.IGNORECASE)  # "Key": "Size"
_WRAPPERS = {"ParameterKey", "ParameterValue", "UsePreviousValue", "Parameters", "Key", "key", "Value", "value"}
_SAM_ENVIRONMENT = re.compile(r"""^(?=\[["']?([\w-]+)|["']?([\w-]+)["']?:)""", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_MANIFEST = re.compile(r"^environments:", re.MULTILINE)
_BY_HAND = "add its values to the manifest by hand"


@dataclass(frozen=True, kw_only=True, slots=True)
class UnusableFile:
    """A file that tells only which values not to trust."""

    env: str | None  # None for any
    parameters: frozenset[str]  # those that it may set
    problem: Problem


@dataclass(frozen=True, kw_only=True, slots=True)
class _Candidate:
    """A file, or a section of a samconfig, that no stack has taken and that may still set parameters."""

    at: Position
    text: str
    why: str
    fix: str = _BY_HAND
    is_partial: bool = False  # it may set more than its text shows
    is_sam: bool = False
    env: str | None = None

    @property
    def names(self) -> set[str]:
        found = (*_KEY.findall(self.text), *_NAMED.findall(self.text))
        return {key_name(name) if "_" in name and name.islower() else name for name in found}


def find_unusable(
    files: FoundFiles,
    stacks: Sequence[Template],
    pairing: Pairing,
    top: Path,
    env_names: EnvNames,
    problems: list[Problem],
) -> dict[Path, list[UnusableFile]]:
    """Each stack's unusable files, by its template's path."""
    unusable: dict[Path, list[UnusableFile]] = {template.path: [] for template in stacks}
    stacks = [template for template in stacks if template.parameters]
    unmatched = dict(pairing.unmatched)
    for candidate in _candidates(files, pairing.taken, env_names) if stacks else ():
        path = candidate.at.file
        if owners := _owners(candidate, stacks, top, env_names):
            message = f"this looks like parameters of {listed(owners)}, but {candidate.why}, so no values were taken"
            problem = Problem(message=message, at=candidate.at, fix=candidate.fix)
            problems.append(problem)
            unmatched.pop(path, None)
            for owner, names in owners.items():
                own_name = short_name(Path(owner.path.name))
                env = candidate.env or env_names.of_file(path.relative_to(top), None, without=own_name)
                unusable[owner.path].append(UnusableFile(env=env, parameters=names, problem=problem))
    problems += unmatched.values()
    return unusable


def _candidates(files: FoundFiles, taken: Container[Path], env_names: EnvNames) -> Iterator[_Candidate]:
    ignored = dict.fromkeys([*files.ignored, *files_within(files.ignored_folders)])
    for path in (*files.kept, *ignored):
        if path in taken or not may_hold_parameters(path):
            continue
        text, broken_at = _read(path)
        if "samconfig" in path.name:
            yield from _sam_sections(path, text, broken_at, env_names, is_ignored=path in ignored)
        elif _TEMPLATE.search(text) or (path.name == FILE_NAME and _MANIFEST.search(text)):
            continue
        elif path in ignored:
            yield _Candidate(at=Position(path), text=text, why="git ignores it", is_partial=bool(broken_at))
        elif broken_at:
            fix = "mend it, and run init again with --force"
            yield _Candidate(at=broken_at, text=text, why="it cannot be read", fix=fix, is_partial=True)
        else:
            yield _Candidate(at=Position(path), text=text, why="its form or its other names do not fit")


def _read(path: Path) -> tuple[str, Position | None]:
    """The text without comments, and where the file is broken."""
    text, broken_at = "", None
    try:
        text = read_text(path)
        if path.suffix.lower() == ".json" and not text.strip():
            broken_at = Position(path)
        elif path.suffix.lower() in DOCUMENTS and text.strip():
            parse_document(text, path)
    except BridgeError as cause:
        broken_at = cause.problems[0].at or Position(path)
    return _COMMENT_LINE.sub("", text), broken_at


def _sam_sections(
    path: Path, text: str, broken_at: Position | None, env_names: EnvNames, *, is_ignored: bool
) -> Iterator[_Candidate]:
    """A candidate for each SAM environment that has overrides, in TOML or YAML."""
    starts = {0: ""} | {match.start(): match[1] or match[2] for match in _SAM_ENVIRONMENT.finditer(text)}
    for (start, name), end in zip(starts.items(), [*list(starts)[1:], len(text)], strict=True):
        before, found, overrides = text[start:end].partition("parameter_overrides")
        if found or (broken_at and not text):
            yield _Candidate(
                at=Position(path, text.count("\n", 0, start + len(before)) + 1),
                text=before + overrides,
                why="git ignores it" if is_ignored else "it cannot be read, or its template was not found",
                is_partial=bool(broken_at) or "file://" in overrides,
                is_sam=True,
                env=env_names.spelling(name),
            )


def _owners(
    candidate: _Candidate, stacks: Sequence[Template], top: Path, env_names: EnvNames
) -> Mapping[Template, frozenset[str]]:
    """The templates that a candidate most likely serves, and the parameters that it may set in each."""
    path, names = candidate.at.file.relative_to(top), candidate.names
    is_blank = candidate.is_partial and (candidate.is_sam or names <= _WRAPPERS)
    says_so = candidate.is_sam or any(map(SAYS_PARAMETERS.search, [path.as_posix(), *names]))
    if is_about_tags(path) and not says_so:
        return {}
    names_env = env_names.of_file(path, None) is not None
    ranks = {}
    for template in stacks:
        known = names & template.parameters.keys()
        if not (known or is_blank) or is_example(candidate.at.file, template, top):
            continue
        is_named, closeness = nearness(candidate.at.file, template, top)
        is_cited = _cites(candidate.text, template, top)
        # The files of any stack, here or elsewhere, may set an Environment.
        is_specific = known != {environment_variable(known)} or candidate.at.file.parent == template.path.parent
        is_hinted = is_named or is_cited or candidate.is_sam or (is_specific and (says_so or names_env))
        if is_hinted or (known and 2 * len(known) > len(names - _WRAPPERS)):
            ranks[template] = (is_cited, is_named, closeness)
    owners: dict[Template, frozenset[str]] = {}
    best = max(ranks.values(), default=None)
    spare = names.difference(*(template.parameters for template, rank in ranks.items() if rank == best))
    for template, rank in ranks.items():
        declared = frozenset(template.parameters)
        if rank == best or (declared & spare and not candidate.is_sam):
            owners[template] = declared if candidate.is_partial else declared & names
    return owners


def _cites(text: str, template: Template, top: Path) -> bool:
    """Whether the text has the template's path, as a Git sync file does. A bare `template.yaml` is too generic."""
    path = template.path.relative_to(top)
    return bool(name_parts(path) and re.search(rf"(?<![\w-]){re.escape(path.as_posix())}", text))
