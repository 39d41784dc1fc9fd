"""A unified diff of two texts."""

from collections import Counter
from difflib import Match, SequenceMatcher
from itertools import accumulate

CONTEXT = 3
NO_LINE_END = "\\ No newline at end of file"
_MAX_STEPS = 5_000_000


def line_diff(old: str, new: str) -> list[str]:
    """Return hunks with context, without file headers or line ends. The list is empty only for equal texts.

    A carriage return stays in its line, unless every line of both texts ends with one.

    >>> line_diff("a\\nb\\n", "a\\nc\\n")
    ['@@ -1,2 +1,2 @@', ' a', '-b', '+c']
    """
    if old == new:
        return []
    if all(text.count("\r\n") == text.count("\n") for text in (old, new)):
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    before, after = _lines(old), _lines(new)
    lines = []
    for hunk in _BoundedMatcher(before, after).get_grouped_opcodes(CONTEXT):
        lines.append(f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@")
        for action, old_start, old_end, new_start, new_end in hunk:
            lines += _marked(" " if action == "equal" else "-", before[old_start:old_end])
            if action != "equal":
                lines += _marked("+", after[new_start:new_end])
    if not old.endswith("\n") and not new.endswith("\n"):  # the marker would be noise
        return [line for line in lines if line != NO_LINE_END]
    return lines


class _BoundedMatcher(SequenceMatcher[str]):
    """difflib can take cubic time. Past a count of steps this matches only the ends: a longer diff, but a true one."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        occurrences = Counter(after)
        # In a long text, common lines such as blank ones cost the most and say the least.
        is_costly = sum(occurrences[line] for line in before) > _MAX_STEPS // 50
        super().__init__(None, before, after, autojunk=is_costly)
        self._before, self._after = before, after
        common: set[str] = self.bpopular  # type: ignore[attr-defined]
        self._steps_up_to = [0, *accumulate(1 if line in common else 1 + occurrences[line] for line in before)]
        self._steps_left = _MAX_STEPS

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        before, after = self._before, self._after
        ahi, bhi = len(before) if ahi is None else ahi, len(after) if bhi is None else bhi
        shorter = min(ahi - alo, bhi - blo)
        if same := next((n for n in range(shorter) if before[alo + n] != after[blo + n]), shorter):
            return Match(alo, blo, same)
        if same := next((n for n in range(shorter) if before[ahi - 1 - n] != after[bhi - 1 - n]), shorter):
            return Match(ahi - same, bhi - same, same)
        steps = self._steps_up_to[ahi] - self._steps_up_to[alo]
        if steps > self._steps_left:
            return Match(alo, blo, 0)
        self._steps_left -= steps
        return super().find_longest_match(alo, ahi, blo, bhi)


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line: `splitlines` would also cut at, and so hide, other controls."""
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def _marked(mark: str, lines: list[str]) -> list[str]:
    marked = [mark + line.removesuffix("\n") for line in lines]
    return [*marked, NO_LINE_END] if lines and not lines[-1].endswith("\n") else marked


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + 1 if end > start else start},{end - start}"
