"""A second reader of tapes, which knows nothing but docs/tape.md. It is strict, and takes only whole volumes."""

import io
import re
import struct
import zlib
from pathlib import Path

import zstandard

SPECIFICATION = Path(__file__).resolve().parents[2] / "docs/tape.md"
MODULUS = 1 << 64


def record_layouts():
    """Each type's name, and its fields' names and kinds."""
    rows = re.findall(r"^\| (\d+) \| ([a-z_]+) \| `([^`]+)` \|", SPECIFICATION.read_text(), re.MULTILINE)
    return {int(number): (name, [field.partition(":")[::2] for field in fields.split()])
            for number, name, fields in rows}


def tape_files(data):
    """The chunks between each pair of marks."""
    stream, files, previous = io.BytesIO(data), [[]], 0
    while header := stream.read(6):
        length, before, flags = struct.unpack("<HHH", header)
        assert (before, flags) == (previous, 0xA0 if length else 0x40)
        if length:
            files[-1].append(stream.read(length))
        else:
            files.append([])
        previous = length
    return files


def varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift


def unzigzag(value):
    return -(value + 1) // 2 if value % 2 else value // 2


def runs(stream, count):
    stored = [0]
    for done in range(0, count, 32):
        (differences, width), base = divmod(stream.read(1)[0], 128), unzigzag(varint(stream))
        length = min(32, count - done)
        bits = int.from_bytes(stream.read((length * width + 7) // 8), "little")
        for i in range(length):
            stored.append((base + (bits >> i * width) % (1 << width) + differences * stored[-1]) % MODULUS)
    return stored[1:]


def lists_in_lanes(stream, count):
    counts, lane_count = column(stream, count), varint(stream)
    lanes = [column(stream, sum(counts) // lane_count) for _ in range(lane_count)]
    items = (item for row in zip(*lanes) for item in row)
    return [[next(items) for _ in range(length)] for length in counts]


def column(outer, count, first=None):
    coding, data = varint(outer), outer.read(varint(outer))
    stream = io.BytesIO(data)
    if coding == 6:
        return runs(stream, count)
    if coding == 7:
        return lists_in_lanes(stream, count)
    if coding == 4:
        return data.split(b"\0")[:-1]
    if coding == 5:
        return [[varint(stream) for _ in range(varint(stream))] for _ in range(count)]
    if coding == 1:
        return [varint(stream)] * count
    stored = [varint(stream) for _ in range(count)]
    for i in range(count if coding else 0):
        base = first[i] if coding == 3 else stored[i - 1] if i else 0
        stored[i] = (base + unzigzag(stored[i])) % MODULUS
    return stored


def value(kind, stored):
    if kind == "optional":
        return stored - 1 if stored else None
    if kind == "text":
        return stored.decode(errors="surrogateescape")
    return unzigzag(stored) if kind == "signed" else stored


def block_records(data, layouts):
    stream, groups = io.BytesIO(data), {}
    order = stream.read(varint(stream))
    while stream.tell() < len(data):
        number, columns = varint(stream), []
        for _ in range(varint(stream)):
            columns.append(column(stream, order.count(number), columns and columns[0]))
        assert len(columns) == len(layouts[number][1]), f"the fields of {layouts[number][0]} are not as documented"
        groups[number] = zip(*columns)
    for number in order:
        name, fields = layouts[number]
        yield name, {field: value(kind, stored) for (field, kind), stored in zip(fields, next(groups[number]))}


class Volume:
    """`labels` by name, and `definitions` and `events` as pairs of a type's name and its fields."""

    def __init__(self, path):
        head, blocks, trailer, *rest = tape_files(Path(path).read_bytes())
        assert rest == [[], []]
        self.labels = {label[:4]: label for label in (chunk.decode("cp037") for chunk in head + trailer)}
        self.definitions, self.events = [], []
        layouts, unrepeated = record_layouts(), {}
        for expected, block in enumerate(blocks, 1):
            magic, crc, version, length, kind, self.tag, self.number, sequence, original = \
                struct.unpack_from("<4sIHHBIIII", block)
            assert (magic, crc, version, length, sequence) == (b"TXPB", zlib.crc32(block[8:]), 1, len(block), expected)
            data = zstandard.decompress(block[29:])
            if original:
                assert unrepeated.pop(original) == data
            elif kind == 1:
                unrepeated[sequence] = data
                self.definitions += block_records(data, layouts)
            else:
                self.events += block_records(data, layouts)
        assert not unrepeated
        self.block_count = len(blocks)
