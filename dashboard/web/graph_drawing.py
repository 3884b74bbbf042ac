"""Lays a small graph out from top to bottom, for `parts/graph.html` to draw as SVG.

It is a layered (Sugiyama) layout. A node lies one row below its lowest input, an edge that skips a
row keeps a slot free there, and each row is ordered by where its inputs are.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from ulpgate.messages.located import GraphNode, GraphTensor

CHARACTER, LINE, PADDING = 6.7, 15, 8
GAP, ROW_GAP = 14, 22
LONGEST, MOST_WEIGHTS = 34, 3


@dataclass(eq=False)
class Box:
    """A node, an input or an output. With no lines, it is the slot of a passing edge."""

    row: int
    lines: Sequence[str] = ()
    look: str = ""
    title: str = ""
    sources: list["Box"] = field(default_factory=list)
    x: int = 0
    """Of its centre."""
    y: int = 0
    """Of its top."""

    @property
    def width(self) -> int:
        return 2 * (round(CHARACTER * max(map(len, self.lines), default=0) / 2) + PADDING)

    @property
    def height(self) -> int:
        return LINE * len(self.lines) + PADDING

    @property
    def left(self) -> int:
        return self.x - self.width // 2

    @property
    def texts(self) -> list[tuple[int, str]]:
        """Each line with the y of its baseline."""
        return [(self.y + LINE * (at + 1), line) for at, line in enumerate(self.lines)]


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    edges: list[str]
    """SVG paths."""
    width: int
    height: int
    description: str


def draw(nodes: Sequence[GraphNode], wrong: str | None) -> Drawing:
    rows = defaultdict(list)
    for box in _boxes(nodes, wrong):
        rows[box.row].append(box)
    width = max(_width(row) for row in rows.values()) + GAP
    top, bottoms = GAP // 2, {}
    edges: list[str] = []
    for _, row in sorted(rows.items()):
        row.sort(key=lambda box: fmean(each.x for each in box.sources) if box.sources else width)
        left = (width - _width(row)) // 2
        bottoms[row[0].row] = top + max(box.height for box in row)
        for box in row:
            box.x, box.y = left + box.width // 2, top
            left += box.width + GAP
            edges += (_edge(source, bottoms[source.row], box) for source in box.sources)
        top = bottoms[row[0].row] + ROW_GAP
    boxes = [box for row in rows.values() for box in row if box.lines]
    operators = ", ".join(node.operator + " (wrong)" * (node.name == wrong) for node in nodes)
    return Drawing(boxes, edges, width, top - GAP, f"The smallest failing graph: {operators}")


def _boxes(nodes: Sequence[GraphNode], wrong: str | None) -> list[Box]:
    boxes: list[Box] = []
    # For each tensor: the box that gives it, and its slot in each row below that.
    reached: dict[str, list[Box]] = {}
    read = {tensor.name for node in nodes for tensor in node.inputs}
    written = {tensor.name for node in nodes for tensor in node.outputs}

    for node in nodes:
        fed = [tensor for tensor in node.inputs if not tensor.is_weight]
        row = 1 + max((reached[t.name][0].row for t in fed if t.name in reached), default=0)
        box = Box(row, _lines(node, node.name == wrong, read), "", node.name)
        box.look = "wrong" if node.name == wrong else "node"
        for tensor in fed:
            if tensor.name not in reached and tensor.name not in written:
                boxes.append(given := _tensor_box(row - 1, tensor))
                reached[tensor.name] = [given]
            if trail := reached.get(tensor.name):
                while trail[-1].row < row - 1:
                    trail.append(Box(trail[-1].row + 1, sources=[trail[-1]]))
                    boxes.append(trail[-1])
                box.sources.append(trail[row - 1 - trail[0].row])
        boxes.append(box)
        for tensor in node.outputs:
            reached[tensor.name] = [box]
            if tensor.name not in read:
                boxes.append(_tensor_box(row + 1, tensor))
                boxes[-1].sources.append(box)
    return boxes


def _lines(node: GraphNode, is_wrong: bool, read: set[str]) -> list[str]:
    weights = [f"weight {_type(each)}" for each in node.inputs if each.is_weight]
    if len(weights) > MOST_WEIGHTS:
        weights[MOST_WEIGHTS - 1 :] = [f"and {len(weights) - MOST_WEIGHTS + 1} more weights"]
    passed_on = [f"→ {_type(each)}" for each in node.outputs if each.name in read]
    heading = f"✕ {node.operator}" if is_wrong else node.operator
    return [*map(_clipped, (heading, node.name, *weights, *passed_on[:MOST_WEIGHTS]))]


def _tensor_box(row: int, tensor: GraphTensor) -> Box:
    return Box(row, [_clipped(tensor.name), _clipped(_type(tensor))], "tensor", tensor.name)


def _type(tensor: GraphTensor) -> str:
    sizes = ("?" if size is None else str(size) for size in tensor.shape or ())
    shape = "" if tensor.shape is None else f"[{'×'.join(sizes)}]"
    return f"{tensor.dtype}{shape}" or "type unknown"


def _clipped(text: str) -> str:
    """A long name's end says more than its start."""
    return text if len(text) <= LONGEST else f"…{text[1 - LONGEST :]}"


def _width(row: Sequence[Box]) -> int:
    return sum(box.width + GAP for box in row) - GAP


def _edge(source: Box, bottom: int, target: Box) -> str:
    """Straight down to the foot of its source's row, and then a curve."""
    start, middle = source.y + source.height * bool(source.lines), bottom + ROW_GAP // 2
    curve = f"C{source.x} {middle} {target.x} {middle} {target.x} {target.y}"
    return f"M{source.x} {start}V{bottom}{curve}"
