"""TIFF's directories, which EXIF shares. Values stay bytes, so nothing is reinterpreted."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

LONG, DOUBLE = 4, 12  # types
# Bytes in one value of each type (TIFF 6.0, BigTIFF, and EXIF 3.0's UTF-8).
_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}
_SIZES |= {16: 8, 17: 8, 18: 8, 129: 1}
_CODES = {3: "H", 4: "I", 5: "I", 8: "h", 9: "i", 10: "i", 11: "f", 12: "d", 13: "I"}  # struct's
_CODES |= {16: "Q", 17: "q", 18: "Q"}
_UNSIGNED = (3, 4, 13, 16, 18)
_MOST_OVERLAP = 4  # damaged fields can each claim the whole file, and would fill the memory


@dataclass(frozen=True)
class Field:
    type: int
    count: int
    data: bytes
    position: int = 0  # of the data, in the structure that it was read from


Directory = Mapping[int, "Field | Directory"]


class Sliceable(Protocol):
    """Bytes, or a file that is read only where it is sliced."""

    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> bytes: ...


class Tiff:
    """Reads a TIFF structure. What lies outside it is left out, as in a damaged EXIF block."""

    def __init__(self, data: Sliceable) -> None:
        self.data = data
        self.order = ">" if data[:2] == b"MM" else "<"
        self._word = 8 if self.integer(data[2:4]) == 43 else 4  # BigTIFF
        self.first = self.integer(data[self._word : 2 * self._word])

    def integer(self, data: bytes) -> int:
        return int.from_bytes(data, "big" if self.order == ">" else "little")

    def _table(self, offset: int) -> range:
        """Where the entries of the directory at `offset` would start, if all were there."""
        start, size = offset + (8 if self._word == 8 else 2), 4 + 2 * self._word
        return range(start, start + size * self.integer(self.data[offset:start]), size)

    def _entries(self, offset: int, base: int) -> Iterator[tuple[int, int, int, range]]:
        """Each one's tag, type and count, and where its value is said to lie."""
        data, word, table = self.data, self._word, self._table(offset)
        end = min(table.stop, len(data) - table.step + 1) if offset else 0
        for at in range(table.start, end, table.step):
            tag, kind = struct.unpack(self.order + "HH", data[at : at + 4])
            count, position = self.integer(data[at + 4 : at + 4 + word]), at + 4 + word
            length = count * _SIZES.get(kind, 0)
            if length > word:
                position = base + self.integer(data[position : position + word])
            if length:
                yield tag, kind, count, range(position, position + length)

    def fields(self, offset: int, *, base: int = 0) -> dict[int, Field]:
        """The directory at `offset`, whose own offsets count from `base`."""
        fields, room = {}, _MOST_OVERLAP * len(self.data)
        for tag, kind, count, span in self._entries(offset, base):
            if span.stop <= len(self.data) and len(span) <= room:
                fields[tag] = Field(kind, count, self.data[span.start : span.stop], span.start)
                room -= len(span)
        return fields

    def value(self, offset: int, wanted: int) -> bytes:
        """Of one field, without reading the others: Photoshop keeps all its layers in one."""
        spans = (span for tag, _, _, span in self._entries(offset, 0) if tag == wanted)
        return next((self.data[span.start : span.stop] for span in spans), b"")

    def end(self, offset: int) -> int:
        """How long the data must be, to hold the directory at `offset` and its values."""
        ends = [span.stop for *_, span in self._entries(offset, 0)]
        return max([self._table(offset).stop, *ends]) if offset else 0

    def following(self, offset: int) -> int:
        """The offset of the directory after the one at `offset`."""
        end = self._table(offset).stop
        return self.integer(self.data[end : end + self._word])

    def numbers(self, field: Field) -> list[float]:
        """Of a field of integers or rationals."""
        code = _CODES.get(field.type, "B")
        values = [value for (value,) in struct.iter_unpack(self.order + code, field.data)]
        if field.type not in (5, 10):
            return values
        return [top / (bottom or 1) for top, bottom in zip(values[::2], values[1::2], strict=True)]

    def integers(self, field: Field | None) -> list[int]:
        """Offsets or lengths. There are none in a field of another type."""
        return list(map(int, self.numbers(field))) if field and field.type in _UNSIGNED else []

    def child(self, parent: Mapping[int, Field], tag: int) -> dict[int, Field]:
        """The directory that a field points to; empty if there is none."""
        return self.fields(self.integer(parent[tag].data)) if tag in parent else {}


def serialize(directory: Directory, order: str, offset: int, following: int = 0) -> bytes:
    """A directory with its values and children, to be stored at the even `offset`."""
    table, values = struct.pack(order + "H", len(directory)), b""
    start = offset + 2 + 12 * len(directory) + 4
    for tag, field in sorted(directory.items()):
        pointer = struct.pack(order + "I", start + len(values))
        if not isinstance(field, Field):
            table += struct.pack(order + "HHI", tag, LONG, 1) + pointer
            values += serialize(field, order, start + len(values))
            continue
        table += struct.pack(order + "HHI", tag, field.type, field.count)
        if len(field.data) <= 4:
            table += field.data.ljust(4, b"\0")
        else:
            table += pointer
            values += field.data + bytes(len(field.data) % 2)
    return table + struct.pack(order + "I", following) + values


def structure(directory: Directory, order: str) -> bytes:
    """A whole TIFF structure with one directory."""
    header = (b"MM" if order == ">" else b"II") + struct.pack(order + "HI", 42, 8)
    return header + serialize(directory, order, 8)
