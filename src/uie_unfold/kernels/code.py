"""Just enough of a language to write vector loops in, for LLVM."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Literal

import numpy as np
from llvmlite import ir

FLOAT = ir.FloatType()
FLOAT32 = np.dtype(np.float32)
INDEX = ir.IntType(64)
_BYTE, _LANE = ir.IntType(8), ir.IntType(32)


@dataclass(frozen=True)
class Vector:
    """Float lanes with ordinary arithmetic."""

    code: "Code"
    value: ir.Value

    def _operand(self, other: "Vector | float") -> ir.Value:
        return other.value if isinstance(other, Vector) else self.value.type(float(other))

    def _emit(self, operation: Callable[..., ir.Value], other: "Vector | float") -> "Vector":
        return Vector(self.code, operation(self.value, self._operand(other), flags=["contract"]))

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._emit(self.code.builder.fadd, other)

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._emit(self.code.builder.fsub, other)

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._emit(self.code.builder.fmul, other)

    def __truediv__(self, other: "Vector | float") -> "Vector":
        return self._emit(self.code.builder.fdiv, other)

    def __abs__(self) -> "Vector":
        return self._call("fabs")

    def _call(self, name: str, *others: float) -> "Vector":
        kind, operands = self.value.type, [self.value, *map(self._operand, others)]
        result = self.code.intrinsic(f"llvm.{name}.v{kind.count}f32", kind, operands)
        return Vector(self.code, result)

    def by_sign(self, negative: "Vector", positive: "Vector") -> "Vector":
        builder = self.code.builder
        bits = builder.bitcast(self.value, ir.VectorType(_LANE, self.value.type.count))
        is_negative = builder.icmp_signed("<", bits, bits.type(0))
        return Vector(self.code, builder.select(is_negative, negative.value, positive.value))

    def lanes(self, indices: Iterable[int]) -> "Vector":
        """These lanes, in this order."""
        return Vector(self.code, self.code.shuffle(self.value, self.value, indices))

    def _keep_if(self, comparison: str, other: "Vector | float") -> "Vector":
        builder, bound = self.code.builder, self._operand(other)
        holds = builder.fcmp_ordered(comparison, self.value, bound)
        return Vector(self.code, builder.select(holds, self.value, bound))

    def at_least(self, other: "Vector | float") -> "Vector":
        return (
            self._keep_if(">", other) if isinstance(other, Vector) else self._call("maxnum", other)
        )

    def at_most(self, other: "Vector | float") -> "Vector":
        return self._keep_if("<", other)

    def clip(self) -> "Vector":
        """To [0, 1]. NaN becomes 0."""
        return self.at_least(0).at_most(1)

    def floor(self) -> "Vector":
        return self._call("floor")

    def sqrt(self) -> "Vector":
        return self._call("sqrt")


def dot(weights: Sequence[Vector | float], values: Sequence[Vector]) -> Vector:
    """Σ weight · value, plus the last weight if there is one more weight than values."""
    total = values[0] * weights[0]
    if len(weights) > len(values):
        total += weights[-1]
    for weight, value in zip(weights[1:], values[1:], strict=False):
        total += value * weight
    return total


def _element(dtype: np.dtype) -> ir.Type:
    return FLOAT if dtype.kind == "f" else ir.IntType(8 * dtype.itemsize)


class Code:
    """A function being written. Its arguments are 64-bit integers: sizes and addresses."""

    def __init__(self, arguments: int) -> None:
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [INDEX] * arguments)
        function = ir.Function(self.module, signature, "kernel")
        self.arguments = list(function.args)
        self.builder = ir.IRBuilder(function.append_basic_block())
        # This aligns the stack. Otherwise spilled vectors cross cache lines for some callers.
        anchor = self.builder.alloca(FLOAT)
        anchor.align = 64
        self.builder.store_atomic(FLOAT(0), anchor, "monotonic", 4)

    def intrinsic(self, name: str, result: ir.Type, arguments: list[ir.Value]) -> ir.Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self.builder.call(function, arguments)

    def offset(self, base: ir.Value, index: ir.Value | int, stride: ir.Value | int) -> ir.Value:
        """base + index · stride."""
        index, stride = (INDEX(v) if isinstance(v, int) else v for v in (index, stride))
        return self.builder.add(base, self.builder.mul(index, stride))

    def minimum(self, first: ir.Value, second: ir.Value) -> ir.Value:
        return self.intrinsic("llvm.smin.i64", INDEX, [first, second])

    @contextmanager
    def loop(self, start: ir.Value, stop: ir.Value, step: int = 1) -> Iterator[ir.Value]:
        """`for counter in range(start, stop, step)`. Afterwards the counter is the next value."""
        builder = self.builder
        before = builder.block
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        counter = builder.phi(INDEX)
        counter.add_incoming(start, before)
        builder.cbranch(builder.icmp_signed("<", counter, stop), body, after)
        builder.position_at_end(body)
        yield counter
        counter.add_incoming(builder.add(counter, INDEX(step)), builder.block)
        builder.branch(test)
        builder.position_at_end(after)

    def across(self, width: ir.Value, lanes: int) -> Iterator[tuple[ir.Value, int]]:
        """Loop over a row `lanes` at a time, then singly. Yields the position and the count."""
        x = INDEX(0)
        for count in (lanes, 1):
            with self.loop(x, self.offset(width, 1, 1 - count), count) as x:
                yield x, count

    def read(self, address: ir.Value, kind: ir.Type) -> ir.Value:
        return self.builder.load(self.builder.inttoptr(address, kind.as_pointer()), align=1)

    def shuffle(self, first: ir.Value, second: ir.Value, lanes: Iterable[int]) -> ir.Value:
        return self.builder.shuffle_vector(first, second, _lanes([int(lane) for lane in lanes]))

    def spread(self, scalar: ir.Value, lanes: int) -> Vector:
        """One float or integer in every lane."""
        if scalar.type != FLOAT:
            scalar = self.builder.sitofp(scalar, FLOAT)
        single = self.builder.insert_element(ir.VectorType(FLOAT, 1)(0.0), scalar, _LANE(0))
        return Vector(self, self.shuffle(single, single, [0] * lanes))

    def ramp(self, start: ir.Value, lanes: int) -> Vector:
        """start, start + 1, …"""
        return self.spread(start, lanes) + self.constant(np.arange(lanes))

    def constant(self, values: np.ndarray) -> Vector:
        return Vector(self, ir.VectorType(FLOAT, len(values))([float(value) for value in values]))

    def floats(self, address: ir.Value, count: int, lanes: int) -> list[Vector]:
        """`count` floats from memory, each in every lane."""
        addresses = (self.offset(address, index, 4) for index in range(count))
        return [self.spread(self.read(at, FLOAT), lanes) for at in addresses]

    def load(
        self,
        addresses: Sequence[ir.Value],
        dtype: np.dtype,
        group: int,
        lanes: int,
        join: Literal["sum", "max", "min"] = "sum",
    ) -> list[Vector]:
        """Read `lanes` groups of interleaved samples, as one vector per place in the group.

        What is at several addresses is joined first, which saves unpacking each.
        """
        runs = [self.read(at, ir.VectorType(_element(dtype), group * lanes)) for at in addresses]
        if len(runs) > 1 and dtype.kind != "f" and join == "sum":
            wide = ir.VectorType(ir.IntType(16 * dtype.itemsize), group * lanes)
            runs = [self.builder.zext(run, wide) for run in runs]
        packed = reduce(partial(self._joined, join), runs)
        if packed.type.element == _BYTE and group >= 3:
            # One shuffle to a word for each pixel, and then shifts, beats a shuffle a channel.
            parts, kind = [], ir.VectorType(_LANE, lanes)
            for first in range(0, group, 4):
                places = [min(first + i, group - 1) for i in range(4)]
                order = [lane * group + place for lane in range(lanes) for place in places]
                words = self.builder.bitcast(self.shuffle(packed, packed, order), kind)
                shifted = (self.builder.lshr(words, kind(8 * i)) for i in range(len({*places})))
                parts += [self.builder.and_(word, kind(255)) for word in shifted]
        else:
            picks = (range(i, group * lanes, group) for i in range(group))
            parts = [self.shuffle(packed, packed, pick) for pick in picks]
        if dtype.kind != "f":
            parts = [self.builder.uitofp(part, ir.VectorType(FLOAT, lanes)) for part in parts]
        return [Vector(self, part) for part in parts]

    def _joined(self, join: str, first: ir.Value, second: ir.Value) -> ir.Value:
        builder, is_float = self.builder, first.type.element == FLOAT
        if join == "sum":
            return (builder.fadd if is_float else builder.add)(first, second)
        compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
        return builder.select(compare(">" if join == "max" else "<", first, second), first, second)

    def store(self, address: ir.Value, dtype: np.dtype, vectors: Sequence[Vector]) -> None:
        """The inverse of `load`, for up to four vectors. Integers round, and must be in range."""
        lanes = vectors[0].value.type.count
        parts = [vector.value if dtype.kind == "f" else self._round(vector) for vector in vectors]
        if dtype.itemsize == 1 and len(parts) >= 3:
            shifted = (self.builder.shl(part, part.type(8 * i)) for i, part in enumerate(parts))
            words = self.builder.bitcast(
                reduce(self.builder.or_, shifted), ir.VectorType(_BYTE, 4 * lanes)
            )
            packed = self.shuffle(words, words, (i for i in range(4 * lanes) if i % 4 < len(parts)))
        else:
            if dtype.kind != "f":
                parts = [
                    self.builder.trunc(part, ir.VectorType(_element(dtype), lanes))
                    for part in parts
                ]
            a, b, c, d = (parts * 4)[:4]
            halves = self.shuffle(a, b, range(2 * lanes)), self.shuffle(c, d, range(2 * lanes))
            order = [part * lanes + lane for lane in range(lanes) for part in range(len(parts))]
            packed = self.shuffle(*halves, order)
        self.builder.store(
            packed, self.builder.inttoptr(address, packed.type.as_pointer()), align=1
        )

    def _round(self, vector: Vector) -> ir.Value:
        kind = ir.VectorType(_LANE, vector.value.type.count)
        return self.builder.fptosi((vector + 0.5).value, kind)

    def look_up(self, table: ir.Value, size: int, position: Vector) -> Vector:
        """The nearest of `size` floats that span positions 0 to 1."""
        return self.gather(table, position.clip() * (size - 1))

    def gather(self, table: ir.Value, index: Vector) -> Vector:
        """The float at the nearest index."""
        indices, found = self._round(index), index.value
        for lane in map(_LANE, range(found.type.count)):
            place = self.builder.zext(self.builder.extract_element(indices, lane), INDEX)
            entry = self.read(self.offset(table, place, 4), FLOAT)
            found = self.builder.insert_element(found, entry, lane)
        return Vector(self, found)

    def finished(self) -> str:
        """LLVM's assembly."""
        self.builder.ret_void()
        return str(self.module)


def _lanes(indices: Sequence[int]) -> ir.Constant:
    return ir.VectorType(_LANE, len(indices))(list(indices))
