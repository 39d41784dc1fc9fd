"""What the AWS provider does to a stack's template on its way to CloudFormation."""

import json
from decimal import Decimal

from bridge.document import Document, Scalar
from bridge.document.nodes import scalars

# The provider's JSON writer spells these as \uXXXX.
_ESCAPED = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def template_body(data: bytes) -> str:
    """The text without CRLF, which varies by checkout, or a BOM, behind which the provider would take JSON for YAML."""
    return data.decode("utf-8-sig").replace("\r\n", "\n")


def as_sent(body: str, *, is_json: bool) -> str:
    """YAML goes as it is, and JSON is parsed and written again without spaces."""
    if not is_json:
        return body
    return json.dumps(json.loads(body, strict=False), ensure_ascii=False, separators=(",", ":")).translate(_ESCAPED)


def rewritten_numbers(document: Document) -> list[Scalar]:
    """The provider reads a JSON number as a float, so 5.10 would arrive as 5.1, and a long one rounded."""
    texts = scalars(document.root) if document.is_json else ()
    return [each for each in texts if not each.style and not each.text.isalpha() and not _survives(each.text)]


def _survives(number: str) -> bool:
    read = float(number)
    is_written_in_full = read == 0 or 1e-6 <= abs(read) < 1e21
    return is_written_in_full and number == format(Decimal(repr(read)).normalize(), "f")
