"""Print how the manifest compares with the repository's own files."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bridge.adoption.verify.comparisons import Comparison, Outcome
from bridge.cli import printing
from bridge.cli.formatters.report_parts import Heading, Part, Table, location, print_parts


def print_comparisons(comparisons: Sequence[Comparison], report: str) -> None:
    if report == "json":
        printing.print_json({"verify": comparisons_data(comparisons)})
    else:
        found = list(differences(comparisons))
        is_any_same = any(each.outcome is Outcome.SAME for each in comparisons)
        otherwise = "No difference found" if is_any_same else "Nothing could be compared"
        verdict = Heading("The manifest differs from your files" if found else otherwise)
        print_parts([verdict, summary(comparisons), *found, *_not_compared(comparisons)], report)


def summary(comparisons: Sequence[Comparison]) -> str:
    counts = Counter(each.outcome for each in comparisons)
    same, differ, unknown = (counts[each] for each in (Outcome.SAME, Outcome.DIFFERS, Outcome.UNKNOWN))
    return f"Values in all targets, against your files: {same} the same, {differ} different, {unknown} not compared."


def differences(comparisons: Sequence[Comparison]) -> Iterator[Part]:
    if found := [each for each in comparisons if each.outcome is Outcome.DIFFERS]:
        yield Heading(f"Different from your files ({len(found)})")
        rows = [(*_subject(each), each.in_files or "", each.in_manifest or "", each.reason or "") for each in found]
        yield Table(("at", "of", "target", "name", "your files", "the manifest", "note"), rows)


def _not_compared(comparisons: Sequence[Comparison]) -> Iterator[Part]:
    if found := [each for each in comparisons if each.outcome is Outcome.UNKNOWN]:
        yield Heading(f"Not compared ({len(found)})")
        yield Table(("at", "of", "target", "name", "why"), [(*_subject(each), each.reason or "") for each in found])


def _subject(each: Comparison) -> tuple[str, ...]:
    target = "/".join(filter(None, (each.env, each.region))) or "all"
    return str(each.at or ""), f"{each.kind.value} {each.consumer}", target, each.name


def comparisons_data(comparisons: Sequence[Comparison]) -> dict[str, object]:
    counts = Counter(each.outcome for each in comparisons)
    rows = [
        {
            "kind": each.kind.value,
            "consumer": each.consumer,
            "env": each.env,
            "region": each.region,
            "name": each.name,
            "outcome": each.outcome.value,
            "in_files": each.in_files,
            "in_manifest": each.in_manifest,
            "reason": each.reason,
            **location(each.at),
        }
        for each in comparisons
    ]
    return {**{outcome.value: counts[outcome] for outcome in Outcome}, "rows": rows}
