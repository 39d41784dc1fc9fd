"""Tell from their names that an app's stacks belong to several environments."""

import re
from collections.abc import Collection, Iterable, Sequence

from bridge.cdk.model import StackArtifact

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_SPELLINGS = {"development": "dev", "testing": "test", "stg": "staging", "prd": "prod", "production": "prod"}
# In one name alone, such a word may mean something else. It counts where it is all that two names differ in.
_USUAL = ("dev", "test", "qa", "uat", "sandbox", "stage", "staging", "pre prod", "preprod", "non prod", "prod", "live")


def why_of_other_environments(stacks: Sequence[StackArtifact], env: str, envs: Collection[str]) -> str | None:
    """Why these are not all stacks of `env`, or None. `envs` are the manifest's."""
    named = {words: name for name in (*envs, env) if (words := _words(name))}
    markers = sorted({*named, *map(_words, _USUAL)}, key=lambda words: (-len(words), words))
    seen: dict[Words, tuple[str, set[Words]]] = {}
    foreign = None
    for stack in stacks:
        rest, found = _without(_words(stack.display_name), markers)
        twin, its = seen.setdefault(rest, (stack.display_name, found))
        if its != found:
            return f"{twin} and {stack.display_name} look like one stack in two environments"
        told = {named[words] for words in found | _without(_words(stack.name), markers)[1] if words in named}
        if told and env not in told:
            foreign = foreign or f"{stack.display_name} looks like a stack of {min(told)}"
    return foreign


def _words(name: str) -> Words:
    """
    >>> _words("Production/myAPI-2")
    ('prod', 'my', 'api', '2')
    """
    return tuple(_SPELLINGS.get(word, word) for word in map(str.lower, _WORD.findall(name)))


def _without(words: Words, markers: Iterable[Words]) -> tuple[Words, set[Words]]:
    """The other words, and the markers that were among them."""
    text, found = f" {' '.join(words)} ", set()
    for marker in markers:
        if (spelled := f" {' '.join(marker)} ") in text:
            text = text.replace(spelled, " ")
            found.add(marker)
    return tuple(text.split()), found
