"""The tour. Every line of output in it comes from a real command."""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bridge.commands.demo.sandbox import Sandbox


class TourLine(NamedTuple):
    kind: Literal["heading", "command", "output"]
    text: str


def tour(box: Sandbox) -> Iterator[TourLine]:
    def run(command: str, expect: int = 0) -> Iterator[TourLine]:
        yield TourLine("command", f"parambridge {command}")
        yield TourLine("output", box.run(*command.split(), expect=expect))

    def both_tools(env: str) -> TourLine:
        box.run("generate-params", "--env", env)
        rows = json.loads((box.folder / f"build/{env}/us-east-1/app/params.json").read_bytes())
        host = next(row["ParameterValue"] for row in rows if row["ParameterKey"] == "DbHost")
        result = json.loads(box.run("external", query=json.dumps({"env": env, "root": "workers"})))
        terraform = f"{result['DbHost']} (version {result['DbHost.version']})"
        return TourLine("output", f"{env + ':':5} CloudFormation gets {host}, Terraform gets {terraform}")

    box.seed()
    yield TourLine("heading", "One manifest names the values, the stack and the Terraform root.")
    yield TourLine("output", (box.folder / "params.yaml").read_text("utf-8"))
    yield TourLine("heading", "Lock prod's versions and generate. The demo then deploys the stack to its emulator.")
    yield from run("lock --env prod")
    yield from run("generate-params --env prod")
    box.deploy(is_new=True)

    yield TourLine("heading", "Someone changes /shop/db/host. dev is live and moves; prod is locked and stays put.")
    box.put_parameter("/shop/db/host", "db-2.internal")
    yield both_tools("dev")
    yield both_tools("prod")

    yield TourLine("heading", "update shows what moves, gzipped user data included.")
    yield from run("update --env prod")
    yield TourLine("heading", "Both tools now get the new version. Before the deploy, see what it does to the servers.")
    yield both_tools("prod")
    yield from run("userdata diff --stack app --env prod", expect=1)

    yield TourLine(
        "heading", "status says who is behind, and that the stack agrees once the demo has deployed it again."
    )
    yield from run("status DbHost --env prod --stack app", expect=1)
    box.deploy(is_new=False)
    yield from run("status --env prod --stack app")
