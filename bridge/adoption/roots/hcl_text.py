"""Pieces of Terraform code. Whatever they are given stays text."""

import json
import re
from collections.abc import Iterable, Mapping


def quoted(text: str) -> str:
    return re.sub(r"([$%])\{", r"\1\1{", json.dumps(text, ensure_ascii=False))


def list_text(items: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, items))}]"


def map_text(members: Mapping[str, str]) -> str:
    return "{ " + ", ".join(f"{quoted(name)} = {quoted(text)}" for name, text in members.items()) + " }"


def aligned(arguments: Mapping[str, str], indent: str) -> list[str]:
    width = max(map(len, arguments))
    return [f"{indent}{name:{width}} = {value}" for name, value in arguments.items()]


def block_text(header: str, arguments: Mapping[str, str]) -> str:
    return "\n".join([f"{header} {{", *aligned(arguments, "  "), "}"])
