"""Reads a wiring snapshot back as a graph, and lays it out for drawing."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

ROW, BOX_HEIGHT, CHARACTER, GAP = 62, 24, 7.4, 16


@dataclass(frozen=True)
class Node:
    function: str
    label: str


@dataclass(frozen=True)
class Edge:
    source: Node
    target: Node
    slot: int


@dataclass(frozen=True)
class Box:
    label: str
    x: float
    y: float
    width: float


@dataclass(frozen=True)
class Arrow:
    path: str
    slot: int | None
    x: float
    y: float
    marked: bool


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


def edges_of(snapshot: str) -> list[Edge]:
    """In order of execution. A function's title feeds its inputs, so that their order shows as edges too."""
    try:
        functions = [each for each in ast.parse(snapshot).body if isinstance(each, ast.FunctionDef)]
    except SyntaxError:
        return []
    edges = []
    for index, function in enumerate(functions):
        scope = f"{index} {function.name}"
        for slot, argument in enumerate(function.args.args):
            edges.append(Edge(Node(scope, f"{function.name}()"), Node(scope, argument.arg), slot))
        for line in function.body:
            if isinstance(line, ast.Assign | ast.Return) and line.value:
                target = Node(scope, ast.unparse(line.targets[0]) if isinstance(line, ast.Assign) else "return")
                # Which element a getitem takes is wiring too.
                element = re.fullmatch(r"getitem\(\w+, (\d+)\)", ast.unparse(line.value))
                for slot, name in enumerate(_reads(line.value), int(element[1]) if element else 0):
                    edges.append(Edge(Node(scope, name), target, slot))
    return edges


def _reads(value: ast.AST) -> Iterator[str]:
    if isinstance(value, ast.Name | ast.Attribute | ast.Subscript):
        yield ast.unparse(value)
    else:
        for child in [*value.args, *value.keywords] if isinstance(value, ast.Call) else ast.iter_child_nodes(value):
            yield from _reads(child)


def draw(snapshot: str, other: str | None) -> list[Drawing]:
    """One drawing a function. Marks the edges that `other` lacks."""
    edges = edges_of(snapshot)
    marked = set(edges) - set(edges_of(other)) if other is not None else set()
    scopes = dict.fromkeys(edge.target.function for edge in edges)
    return [_lay_out([edge for edge in edges if edge.target.function == scope], marked) for scope in scopes]


def _lay_out(edges: list[Edge], marked: set[Edge]) -> Drawing:
    depth: dict[Node, int] = {}
    for edge in edges:
        depth[edge.target] = max(depth.get(edge.target, 0), depth.setdefault(edge.source, 1 if depth else 0) + 1)

    # A long edge takes a place of its own in each row that it crosses, so it runs behind no box.
    rows: dict[int, list[object]] = defaultdict(list)
    above: dict[object, list[object]] = defaultdict(list)
    routes: dict[Edge, list[object]] = {}
    for node, row in depth.items():
        rows[row].append(node)
    for edge in edges:
        bends = [(edge, row) for row in range(depth[edge.source] + 1, depth[edge.target])]
        routes[edge] = [edge.source, *bends, edge.target]
        for bend in bends:
            rows[bend[1]].append(bend)
        for upper, lower in pairwise(routes[edge]):
            above[lower].append(upper)

    width = max(sum(_width(place) + GAP for place in places) for places in rows.values())
    at: dict[object, tuple[float, float]] = {}
    for row, places in sorted(rows.items()):
        left = (width - sum(_width(place) + GAP for place in places)) / 2
        for place in sorted(places, key=lambda each: fmean([at[up][0] for up in above[each] if up in at] or [width])):
            at[place] = left + (_width(place) + GAP) / 2, row * ROW + 2
            left += _width(place) + GAP

    boxes = [Box(node.label, *at[node], _width(node)) for node in depth]
    arrows = [_arrow(edge, edges, [at[place] for place in routes[edge]], edge in marked) for edge in edges]
    return Drawing(width, max(rows) * ROW + BOX_HEIGHT + 4, boxes, arrows)


def _width(place: object) -> float:
    return max(44, len(place.label) * CHARACTER + 14) if isinstance(place, Node) else 0


def _arrow(edge: Edge, edges: list[Edge], points: list[tuple[float, float]], marked: bool) -> Arrow:
    """Arrows reach a box from left to right in the order of its arguments."""
    siblings = [each for each in edges if each.target == edge.target]
    x, y = points[-1]
    x += _width(edge.target) * ((siblings.index(edge) + 0.5) / len(siblings) - 0.5)
    path = f"M{points[0][0]:.0f},{points[0][1]:.0f}"
    for (from_x, from_y), (to_x, to_y) in pairwise([*points[:-1], (x, y)]):
        middle = (from_y + BOX_HEIGHT + to_y) / 2
        path += f"v{BOX_HEIGHT}C{from_x:.0f},{middle:.0f} {to_x:.0f},{middle - 6:.0f} {to_x:.0f},{to_y:.0f}"
    numbered = len(siblings) > 1 or edge.slot or edge.source.label.endswith("()")
    return Arrow(path, edge.slot if numbered else None, x, y, marked)
