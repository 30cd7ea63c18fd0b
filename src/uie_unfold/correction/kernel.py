"""The per-pixel code: the steps' formulas, in one loop over rows."""

from functools import cache, partial, reduce
from itertools import islice

import numpy as np
from llvmlite import ir

from uie_unfold.color.spaces import TABLE_SIZE, Transfer, linear_to_srgb, srgb_to_linear
from uie_unfold.correction.step import BLOWN, MATRIX, MOST_LIGHT, TINY, Form
from uie_unfold.kernels.code import INDEX, Code, Vector, dot
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import LANES, Correct, Layout, Place, block_rows


def _times(matrix: list[Vector], color: list[Vector]) -> list[Vector]:
    size = len(matrix) // 3
    return [dot(matrix[row * size : (row + 1) * size], color) for row in range(3)]


def cell_size(form: Form) -> int:
    """How many numbers a step has in each cell: its matrix, then its slopes."""
    return MATRIX + 3 * form.curved


def _limit(value: Vector, before: Vector, softness: Vector) -> tuple[Vector, Vector]:
    """As a fraction, so that it shares one division with the curve."""
    toe = before * softness + TINY
    shoulder = toe + (softness * -1 + (1 - 2 * TINY))
    straight = value.at_least(toe).at_most(shoulder)
    excess = value - straight
    room = excess.by_sign(toe, shoulder * -1 + 1)
    whole = abs(excess) + room
    return straight * whole + excess * room, whole


@cache
def _transfer_polynomials() -> tuple[np.ndarray, np.ndarray]:
    """sRGB's curve above its straight part, to within a 16-bit level: from the signal to light,
    and from light's fourth root to the signal. They are quicker than tables."""
    signal, root = np.linspace(0.04, 1, 200), np.linspace(0.236, MOST_LIGHT**0.25, 200)
    light = srgb_to_linear(signal)
    return np.polyfit(signal, light, 8, w=light**-0.6), np.polyfit(root, linear_to_srgb(root**4), 7)


def _polynomial(coefficients: np.ndarray, x: Vector) -> Vector:
    first, second, *rest = coefficients
    return reduce(lambda total, term: total * x + term, rest, x * first + second)


def _to_light(signal: Vector) -> Vector:
    curved = _polynomial(_transfer_polynomials()[0], signal)
    return (signal - 0.04045).by_sign(signal * (1 / 12.92), curved)


def _to_signal(light: Vector) -> Vector:
    root = light.at_least(0).at_most(MOST_LIGHT).sqrt().sqrt()
    return (light - 0.0031308).by_sign(light * 12.92, _polynomial(_transfer_polynomials()[1], root))


def _in_linear_light(matrix: list[Vector], color: list[Vector]) -> list[Vector]:
    result = list(map(_to_signal, _times(matrix, list(map(_to_light, color)))))
    # Or else a white pipe whose green was clipped would turn pink.
    top = result[0].at_least(result[1]).at_least(result[2])
    return [
        v + ((x - BLOWN) * (1 / (1 - BLOWN))).at_least(0) * (top.at_most(x) - v).at_least(0)
        for x, v in zip(color, result, strict=True)
    ]


def _step(form: Form, numbers: list[Vector], color: list[Vector]) -> list[Vector]:
    """`Step`'s formula. `numbers` is its cell, then its softness, shadows and highlights."""
    softness, shadows, highlights = numbers[-3:]
    result = []
    for index, v in enumerate(
        (_in_linear_light if form.linear else _times)(numbers[:MATRIX], color)
    ):
        v, whole = _limit(v, color[index], softness) if form.soft else (v.clip(), 1)
        if form.curved:
            lifted = v * numbers[MATRIX + index]
            v = lifted / (lifted - (v - whole))
        elif form.soft:
            v /= whole
        if form.toned:
            rest = v * -1 + 1
            v = (v + v * rest * (shadows * rest * rest + highlights * v * v)).clip()
        result.append(v)
    return result


def _chain(steps: list[tuple[Form, list[Vector]]], color: list[Vector]) -> list[Vector]:
    for form, numbers in steps:
        color = _step(form, numbers, color)
    return color


def _managed(
    code: Code, kind: Transfer, tables: ir.Value, lanes: int, correct: Correct, color: list[Vector]
) -> list[Vector]:
    """Correct the pixel's sRGB twin, and come back (see `ColorSpace`).

    Colour that sRGB cannot hold is set aside. It returns to a channel to the extent that the
    correction left that channel alone.
    """

    def curve(index: int, position: Vector) -> Vector:
        return code.look_up(code.offset(tables, index, 4 * TABLE_SIZE), TABLE_SIZE, position)

    *matrices, squeeze = code.floats(code.offset(tables, 2, 4 * TABLE_SIZE), 19, lanes)
    own = [_to_light(channel) if kind == "srgb" else curve(0, channel) for channel in color]
    light = _times(matrices[:9], own)
    if kind == "hdr":
        brightest = own[0].at_least(own[1]).at_least(own[2])
        headroom = (brightest * brightest * squeeze + 1).sqrt()
        light = [channel / headroom for channel in light]
    twin = [_to_signal(channel.clip()) for channel in light]
    restored = []
    for whole, before, after in zip(light, twin, correct(twin), strict=True):
        kept = (abs(after - before) * -4 + 1).at_least(0)
        channel = _to_light(after) + (whole - whole.clip()) * kept
        restored.append(channel * headroom if kind == "hdr" else channel)
    back = [channel.clip() for channel in _times(matrices[9:], restored)]
    return [_to_signal(v).at_most(1) if kind == "srgb" else curve(1, v.sqrt()) for v in back]


@compiled
def steps_kernel(
    layout: Layout, forms: tuple[Form, ...], transfer: Transfer | None, grainy: bool
) -> Code:
    """`kernel(rows, top, width, left, segments, edges, bands, patches, fixed, tables, *planes)`.

    Between two rows and two columns of the grid, each number of the steps that vary is
    a + b·x + (c + d·x)·y. `patches` holds a, b, c, d for each segment of each such band,
    `edges` the segments' bounds, and `bands` each row's band. `fixed` holds the steps' other
    numbers, in order. `planes` is an address and a stride for each source plane, then for each
    result plane, and if it is `grainy` for its grain. Sources and results must not overlap. They
    begin at `top` and `left` of the whole picture.
    """
    sources, results = layout.source_rows, layout.result_rows
    count = sum(cell_size(form) for form in forms if form.varies)
    costly = bool(transfer) or not all(form.is_plain for form in forms)
    code = Code(10 + 2 * len(sources + results) + 2 * grainy)
    rows, top, width, left, segments, edges, bands, patches, fixed, tables, *planes = code.arguments
    with code.loop(INDEX(0), rows) as y, code.loop(INDEX(0), segments) as segment:
        source = block_rows(code, planes[: 2 * len(sources)], sources, y)
        result = block_rows(code, planes[2 * len(sources) :][: 2 * len(results)], results, y)
        grain = block_rows(code, planes[-2:], sources[:1], y) if grainy else None
        x = code.read(code.offset(edges, segment, 8), INDEX)
        end = code.read(code.offset(edges, code.offset(segment, 1, 1), 8), INDEX)
        row = code.offset(top, y, 1)
        number = code.offset(segment, code.read(code.offset(bands, row, 8), INDEX), segments)
        # A vector may overrun its segment, since the next one writes those pixels again.
        for lanes in (LANES, 1):
            patch = code.floats(code.offset(patches, number, 16 * count), 4 * count, lanes)
            down = code.spread(row, lanes)
            line = [patch[i] + patch[2 * count + i] * down for i in range(2 * count)]
            constants = code.floats(
                fixed, sum(map(cell_size, forms)) + 3 * len(forms) - count, lanes
            )
            with code.loop(x, code.minimum(end, code.offset(width, 1, 1 - lanes)), lanes) as x:
                along = code.ramp(code.offset(left, x, 1), lanes)
                varying = (line[i] + line[count + i] * along for i in range(count))
                still, steps = iter(constants), []
                for form in forms:
                    cell = islice(varying if form.varies else still, cell_size(form))
                    steps.append((form, [*cell, *islice(still, 3)]))
                correct: Correct = partial(_chain, steps)
                if transfer:
                    correct = partial(_managed, code, transfer, tables, lanes, correct)
                layout.emit(Place(code, source, result, x, lanes, grain), correct, costly)
    return code
