"""`graph`'s report, as text, JSON or Mermaid."""

import re
from collections.abc import Iterator, Sequence

from bridge.cli.printing import one_line, print_json, print_problems, print_table, say
from bridge.estate.edges import Edge
from bridge.estate.graph import Graph, cycle_problem
from bridge.model.consumer import Consumer
from bridge.model.problems import shown

# All but plain characters. An underscore at a word's edge is Markdown, and `direction TB` counts even in a label.
_MERMAID_SYNTAX = re.compile(r"[^A-Za-z0-9 ./_-]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|(?<=direction) |(?<=www)\.")


def print_graphs(graphs: Sequence[Graph], report: str) -> None:
    if report == "json":
        print_json({"ok": not any(graph.cycles for graph in graphs), "targets": [_data(graph) for graph in graphs]})
    elif report == "mermaid":
        say("\n".join(["flowchart LR", *(line for n, graph in enumerate(graphs) for line in _mermaid(graph, f"t{n}"))]))
    else:
        for graph in graphs:
            _print_text(graph)
    print_problems("warning", (warning for graph in graphs for warning in graph.warnings))
    print_problems("error", (cycle_problem(graph.target, cycle) for graph in graphs for cycle in graph.cycles))


def _print_text(graph: Graph) -> None:
    say(str(graph.target), bold=True)
    for number, wave in enumerate(graph.waves, 1):
        say(one_line(f"  wave {number}: {', '.join(map(str, wave))}"))
    if not graph.waves:
        say("  no order, because of a cycle" if graph.cycles else "  nothing to deploy")
    if graph.unchanged:
        say(one_line(f"  unchanged: {', '.join(map(str, graph.unchanged))}"))
    if graph.edges:
        say()
        rows = ((str(edge.producer), str(edge.consumer), edge.crossing, str(edge.at)) for edge in graph.edges)
        print_table(("FROM", "TO", "WHAT", "READ AT"), rows)


def _data(graph: Graph) -> dict[str, object]:
    return {
        "env": graph.target.env,
        "region": graph.target.region,
        "waves": [[consumer._asdict() for consumer in wave] for wave in graph.waves],
        "edges": [_edge_data(edge) for edge in graph.edges],
        "cycles": [[_edge_data(edge) for edge in cycle] for cycle in graph.cycles],
        "unchanged": [consumer._asdict() for consumer in graph.unchanged],
        "warnings": [warning.summary for warning in graph.warnings],
    }


def _edge_data(edge: Edge) -> dict[str, object]:
    return {
        "from": edge.producer._asdict(),
        "to": edge.consumer._asdict(),
        "kind": edge.kind,
        "name": edge.name,
        "file": shown(edge.at.file),
        "line": edge.at.line,
    }


def _mermaid(graph: Graph, prefix: str) -> Iterator[str]:
    """Ids are numbers of our own, so users' names stand only in labels."""
    ids = {consumer: f"{prefix}n{number}" for number, consumer in enumerate(graph.deployments)}
    yield f'  subgraph {prefix}["{mermaid_text(str(graph.target))}"]'
    for deployment, node in ids.items():
        yield f'    {node}["{mermaid_text(str(deployment))}"]'
        if deployment in graph.unchanged:
            yield f"    style {node} stroke-dasharray: 4 4"
    labels: dict[tuple[Consumer, Consumer], list[str]] = {}
    for edge in graph.edges:
        labels.setdefault((edge.producer, edge.consumer), []).append(mermaid_text(edge.crossing))
    in_cycles = {(edge.producer, edge.consumer) for cycle in graph.cycles for edge in cycle}
    for (producer, consumer), texts in labels.items():
        arrow = "==>" if (producer, consumer) in in_cycles else "-->"
        yield f'    {ids[producer]} {arrow}|"{"<br>".join(texts)}"| {ids[consumer]}'
    yield "  end"


def mermaid_text(text: str) -> str:
    """Text for a label in quotes.

    >>> mermaid_text('a"]<b>')
    'a#34;#93;#60;b#62;'
    """
    return _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", one_line(text))
