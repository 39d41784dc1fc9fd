import pytest

from bridge.manifest import load
from bridge.model.problems import BridgeError

MANIFEST = """\
version: 1
environments:
  dev:
    regions: [us-east-1]
    locked: true
    vars:
      size: small
parameters:
  Host: /app/host
  Port:
    ssm: /app/port
    label: stable
  Name: {ssm: /app/name, sensitive: true}
stacks:
  app:
    template: app.yaml
    parameters:
      Address: Host
"""
NAMES = {
    "\xa0": "no-break space (U+00A0)",
    "\u202f": "narrow no-break space (U+202F)",
    "\u3000": "ideographic space (U+3000)",
    "\u200b": "zero width space (U+200B)",
    "\ufeff": "zero width no-break space (U+FEFF)",
    "\xad": "soft hyphen (U+00AD)",
}


def problems(project, text):
    with pytest.raises(BridgeError) as caught:
        load(project.write("params.yaml", text.encode()))
    return [(problem.at.line, problem.message) for problem in caught.value.problems]


def named(text, character):
    before = text[: text.index(character)].split("\n")
    return len(before), f"the line holds an invisible character: {NAMES[character]} at column {len(before[-1]) + 1}"


def test_a_no_break_space_in_place_of_any_space_is_named(project):
    for place in (place for place, character in enumerate(MANIFEST) if character == " "):
        text = f"{MANIFEST[:place]}\xa0{MANIFEST[place + 1 :]}"
        assert problems(project, text) == [named(text, "\xa0")], text


@pytest.mark.parametrize("character", NAMES)
def test_a_character_after_any_name_is_named(project, character):
    for place in (place for place, each in enumerate(MANIFEST) if each == ":"):
        for offset in (0, 1):
            text = MANIFEST[: place + offset] + character + MANIFEST[place + offset :]
            assert problems(project, text) == [named(text, character)], text


@pytest.mark.parametrize("old", ["version: 1", "locked: true", "/app/host", "Address: Host"])
def test_a_character_that_spoils_a_value_is_named(project, old):
    text = MANIFEST.replace(old, old + "\xa0")
    assert problems(project, text) == [named(text, "\xa0")]


def test_one_in_a_text_or_a_comment_is_kept_and_never_blamed(project):
    text = MANIFEST.replace("size: small", "size: 10\xa0GB # ten\xa0GB")
    assert load(project.write("params.yaml", text.encode())).environments["dev"].spec.vars == {"size": "10\xa0GB"}
    assert problems(project, text.replace("label", "lable").replace("Address:", "Address\u200b:")) == [
        (12, "Port has no field lable"),
        (18, "the line holds an invisible character: zero width space (U+200B) at column 14"),
    ]


def test_a_manifest_that_is_full_of_them_gets_a_short_report(project):
    text = MANIFEST.replace(
        "parameters:\n  Host", "parameters:\n" + "".join(f"\xa0\xa0K{n}: /k\n" for n in range(30)) + "  Host"
    )
    found = problems(project, text)
    assert (len(found), found[0]) == (21, (None, "there are invisible characters on 10 more of its lines"))


@pytest.mark.parametrize("character", ["\xa0", "\u200b", "\u2028", "\x85"])
def test_a_manifest_that_one_character_breaks_names_it(project, character):
    refusals = []
    for place in range(len(MANIFEST) + 1):
        try:
            load(project.write("params.yaml", (MANIFEST[:place] + character + MANIFEST[place:]).encode()))
        except BridgeError as cause:
            refusals.append(str(cause))
    assert refusals
    assert [refusal for refusal in refusals if f"U+{ord(character):04X}" not in refusal] == []
