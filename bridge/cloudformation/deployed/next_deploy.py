"""A built stack as CloudFormation would read it back once deployed, so that the two can be compared alike."""

from collections.abc import Mapping
from functools import cache

from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.stack import DeployedStack, template_in
from bridge.cloudformation.evaluation.text import exact, is_absent
from bridge.cloudformation.parsing.intrinsics import MARK, call_of
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.parsing.template import Template, members


def next_deploy(
    built: BuiltStack,
    deployed: DeployedStack | None,
    *,
    name: str,
    region: str,
    account: str,
    exports: Mapping[str, str],
) -> DeployedStack | None:
    """The next deploy; None if there is no copy. What only a deploy decides is taken from `deployed`."""

    def copy(path: StackPath) -> str:
        return built.files[built.templates[path].file].decode()

    def stack(
        own: StackPath, name: str, parameters: Mapping[str, str], deployed: DeployedStack | None
    ) -> DeployedStack:
        def local_children() -> dict[str, StackPath]:
            paths = {path[-1]: path for path in built.templates if path and path[:-1] == own}
            return {key: path for key, path in paths.items() if copy(path) and planned.evaluator.exists(key)}

        @cache
        def child(logical_id: str) -> DeployedStack | None:
            if (path := local_children().get(logical_id)) is None:
                return None
            current = deployed.read_child(logical_id) if deployed else None
            passed = _passed(planned, logical_id, template_in(copy(path), "the copy"), current)
            return stack(path, current.name if current else "", passed, current)

        still_typed = template_in(copy(own), "the copy").parameters if deployed and deployed.resolved else {}
        planned: DeployedStack = DeployedStack(
            name=name,
            region=region,
            account=account,
            parameters=parameters,
            resolved={
                key: text
                for key, text in (deployed.resolved if deployed else {}).items()
                if key in still_typed and still_typed[key].ssm_value_type
            },
            exports=exports,
            read_template=lambda: copy(own),
            read_child=child,
            list_children=local_children,
        )
        return planned

    # The copy was made for the defaults. A stack that holds another value has a row for that parameter.
    previous = deployed.parameters if deployed else {}
    supplied = {each: previous[each] for each in built.supplied if each in previous}
    return stack((), name, built.parameters_after(supplied), deployed) if copy(()) else None


def _passed(parent: DeployedStack, logical_id: str, child: Template, current: DeployedStack | None) -> dict[str, str]:
    evaluator, previous = parent.evaluator, current.parameters if current else {}
    given = evaluator.branch(parent.template.resources[logical_id].properties.get("Parameters"))
    if given is not None and call_of(given):
        return dict(previous)
    found = {}
    for name, parameter in child.parameters.items():
        node = members(given).get(name)
        result = None if node is None else evaluator.evaluate(node, {})
        if result is None or is_absent(result):
            text = parameter.default
        elif (text := exact(result)) is None or MARK.search(text):  # the parent resolves a reference
            text = previous.get(name)
        if text is not None:
            found[name] = text
    return found
