"""Git's delta format. Versions of one file share long runs, which `bytes.find` finds quickly."""

from collections.abc import Iterator

_PROBE = 16
# Most edits are small, so all of a large base is searched only after this many bytes without a run.
_NEAR, _FAR_AFTER = 16 << 10, 256
_MAX_COPY = 0xFFFF
_MAX_INSERT = 0x7F
# After searching this many bytes, the rest of the target is stored without a delta.
_MAX_SEARCHED = 256 << 20


def delta(base: bytes, target: bytes) -> bytes:
    """The instructions that make `target` out of `base`."""
    out = bytearray(_size(len(base)) + _size(len(target)))
    done = 0
    for start, source, length in [*_runs(base, target), (len(target), 0, 0)]:
        for at in range(done, start, _MAX_INSERT):
            piece = target[at : min(at + _MAX_INSERT, start)]
            out += bytes([len(piece)]) + piece
        for at in range(0, length, _MAX_COPY):
            fields = (source + at | min(_MAX_COPY, length - at) << 32).to_bytes(6, "little")
            out.append(sum(1 << bit for bit, byte in enumerate(fields) if byte) | 0x80)
            out += fields.replace(b"\0", b"")
        done = start + length
    return bytes(out)


def _runs(base: bytes, target: bytes) -> Iterator[tuple[int, int, int]]:
    """Each shared run, in order: where it is in the target, where in the base, and its length."""
    done = at = near = searched = 0
    while at + _PROBE <= len(target) and searched < _MAX_SEARCHED:
        probe = target[at : at + _PROBE]
        is_far = at - done >= _FAR_AFTER or len(base) <= _NEAR
        source = base.find(probe, near, None if is_far else near + _NEAR)
        if source < 0 and is_far:
            source = base.find(probe, 0, near + _PROBE)
        if source < 0:
            searched += len(base) if is_far else _NEAR
            at += _PROBE // 2 + (at - done) // 4
            continue
        back = _shared(target[done:at][::-1], 0, base[max(0, source - at + done) : source][::-1], 0)
        length = _shared(target, at, base, source)
        yield at - back, source - back, back + length
        searched += abs(source - near)
        done = at = at + length
        near = source + length


def _shared(one: bytes, at: int, other: bytes, other_at: int) -> int:
    """How many bytes are the same from these two places on."""
    most = min(len(one) - at, len(other) - other_at)
    length, step = 0, 64
    while length < most:
        step = min(step, most - length)
        piece = one[at + length : at + length + step]
        if other.startswith(piece, other_at + length):
            length += step
            step *= 2
        elif step > 256:
            most, step = length + step, step // 8
        else:
            rival = other[other_at + length : other_at + length + step]
            differing = int.from_bytes(piece) ^ int.from_bytes(rival)
            return length + step - (differing.bit_length() + 7) // 8
    return length


def _size(number: int) -> bytes:
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])
