"""Write create_only.json from AWS's resource schemas, as the installed cfn-lint ships them.

Run it after upgrading cfn-lint: .venv/bin/python scripts/create_only_table.py
"""

import json
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

TABLE = Path(__file__).resolve().parents[1] / "bridge" / "cloudformation" / "references" / "create_only.json"


def render() -> str:
    """One type a line. A property counts if it is create-only in any region, even on a condition."""
    package = find_spec("cfnlint")
    assert package and package.origin, "cfn-lint is not installed"
    schemas = Path(package.origin).parent / "data" / "schemas"
    in_use = {pair for region in schemas.glob("providers/*.json") for pair in json.loads(region.read_bytes()).items()}
    table = defaultdict(set)
    for resource_type, digest in in_use:
        schema = json.loads((schemas / "resources" / f"{digest}.json").read_bytes())
        for pointer in (*schema.get("createOnlyProperties", ()), *schema.get("conditionalCreateOnlyProperties", ())):
            table[resource_type].add("/".join(key for key in pointer.split("/")[2:] if key != "*"))
    lines = (f"{json.dumps(name)}: {json.dumps(sorted(paths))}" for name, paths in sorted(table.items()))
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    TABLE.write_bytes(render().encode())
