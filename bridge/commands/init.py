"""`init`: write a manifest for a repository, or check the one that it has."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bridge.adoption.draft import ManifestDraft
from bridge.adoption.manifest_text import render_manifest
from bridge.adoption.report import InitReport, make_report
from bridge.adoption.repository import GivenTargets, read_repository
from bridge.adoption.verify.comparisons import Comparison
from bridge.adoption.verify.roots import compare_roots
from bridge.adoption.verify.stacks import compare_stacks
from bridge.document import parse_document
from bridge.manifest import Manifest
from bridge.manifest.loading import FILE_NAME, from_document, load
from bridge.manifest.names import REGION as REGION_NAME
from bridge.model.naming_conventions import ENV_NAME
from bridge.model.problems import Position, Problem, error, raise_any, shown
from bridge.output.writer import writing


class Initialised(NamedTuple):
    """The report on a new manifest, and how that manifest compares with the repository's files."""

    adoption: InitReport
    comparisons: list[Comparison]


def initialise(folder: Path, *, envs: Sequence[str], regions: Sequence[str], write: bool, force: bool) -> Initialised:
    top = folder.resolve()
    raise_any(_refusals(top, envs, regions, may_replace=force or not write))
    done = adopt(top, envs, regions)
    if write:
        with writing(top) as writer:
            raise_any(_refusals(top, envs, regions, may_replace=force))
            writer.write(done.adoption.path, done.adoption.manifest.encode())
    return done


def adopt(top: Path, envs: Sequence[str] = (), regions: Sequence[str] = ()) -> Initialised:
    """The manifest for a folder, and the report on it. Nothing is written."""
    problems: list[Problem] = []
    draft = ManifestDraft(read_repository(top, GivenTargets(envs=envs, regions=regions), problems), problems)
    text = render_manifest(draft)
    manifest = from_document(parse_document(text, top / FILE_NAME))  # never hand out one that does not load
    return Initialised(make_report(draft, text, problems), _compare(manifest, draft))


def verify(folder: Path) -> list[Comparison]:
    """Compare the folder's manifest with what the folder's own files give, in the manifest's targets."""
    top = folder.resolve()
    raise_any(_refusals(top, (), (), may_replace=True))
    if not (top / FILE_NAME).exists():
        raise error(f"there is no {FILE_NAME} in {shown(top)}", fix="run `parambridge init` without --verify first")
    manifest = load(top / FILE_NAME)
    regions = {env: manifest.regions_of(env) for env in manifest.names.exact}
    repository = read_repository(top, GivenTargets(envs=list(regions), own_regions=regions), [])
    return _compare(manifest, ManifestDraft(repository, []))


def _compare(manifest: Manifest, draft: ManifestDraft) -> list[Comparison]:
    return [*compare_stacks(manifest, draft.stacks), *compare_roots(manifest, draft.roots)]


def _refusals(top: Path, envs: Sequence[str], regions: Sequence[str], *, may_replace: bool) -> Iterator[Problem]:
    if not top.is_dir():
        yield Problem(message=f"{shown(top)} is not a folder", fix="name the folder that holds your code")
    path = top / FILE_NAME
    if not may_replace and (path.exists() or path.is_symlink()):
        fix = "compare with --stdout, or replace it with --force"
        yield Problem(message="there is a manifest already", at=Position(path), fix=fix)
    for env in envs:
        if not ENV_NAME.fullmatch(env):
            fix = "use letters, digits, - and _, and repeat --env for more"
            yield Problem(message=f"{env!r} cannot name an environment", fix=fix)
    for region in regions:
        if not REGION_NAME.fullmatch(region):
            fix = "write it like us-east-1, and repeat --region for more"
            yield Problem(message=f"{region!r} is not a region", fix=fix)
