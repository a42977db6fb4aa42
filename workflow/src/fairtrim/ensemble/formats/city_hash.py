"""The hash by which CatBoost knows a category: CityHash64, version 1 (Pike and Alakuijala, 2011).

Later versions give other numbers, so the packages that implement them are of no use here.
"""

_MASK = 2**64 - 1
_K0, _K1, _K2, _K3 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_FOLD = 0x9DDFEA08EB382D69


def city_hash(data: bytes) -> int:
    """An unsigned number of 64 bits."""
    size = len(data)
    method = _short if size <= 16 else _medium if size <= 32 else _long if size <= 64 else _blocks
    return method(data, size) & _MASK


def _word(data: bytes, start: int, width: int = 8) -> int:
    start %= len(data)
    return int.from_bytes(data[start : start + width], "little")


def _rotated(number: int, bits: int) -> int:
    number &= _MASK
    return (number >> bits | number << 64 - bits) & _MASK


def _mixed(number: int) -> int:
    number &= _MASK
    return number ^ number >> 47


def _folded(low: int, high: int) -> int:
    return _mixed((high ^ _mixed((low ^ high) * _FOLD)) * _FOLD) * _FOLD & _MASK


def _short(data: bytes, size: int) -> int:
    if size > 8:
        return _folded(_word(data, 0), _rotated(_word(data, -8) + size, size)) ^ _word(data, -8)
    if size >= 4:
        return _folded(size + 8 * _word(data, 0, 4), _word(data, -4, 4))
    if size:
        return _mixed((data[0] + 256 * data[size // 2]) * _K2 ^ (size + 4 * data[-1]) * _K3) * _K2
    return _K2


def _medium(data: bytes, size: int) -> int:
    first, second, last = _word(data, 0) * _K1, _word(data, 8), _word(data, -8) * _K2
    low = _rotated(first - second, 43) + _rotated(last, 30) + _word(data, -16) * _K0
    return _folded(low, first + _rotated(second ^ _K3, 20) - last + size)


def _long(data: bytes, size: int) -> int:
    def half(seed: int, second: int, third: int, last: int) -> tuple[int, int]:
        total = seed + second + third
        turns = (seed + last, 52), (total, 31), (seed, 37), (seed + second, 7)
        return total + last, sum(_rotated(*turn) for turn in turns)

    seed = _word(data, 0) + (size + _word(data, -16)) * _K0
    head = half(seed, *(_word(data, start) for start in (8, 16, 24)))
    tail = half(_word(data, 16) + _word(data, -32), *(_word(data, s) for s in (-24, -16, -8)))
    crossed = _mixed((head[0] + tail[1]) * _K2 + (tail[0] + head[1]) * _K0)
    return _mixed(crossed * _K0 + head[1]) * _K2


def _blocks(data: bytes, size: int) -> int:
    def absorbed(start: int, low: int, high: int) -> tuple[int, int]:
        first, second, third, last = (_word(data, start + 8 * k) for k in range(4))
        total = low + first + second + third
        high = _rotated(high + low + first + last, 21) + _rotated(total, 44) + low + first
        return (total + last) & _MASK, high & _MASK

    y = _word(data, -16) ^ _K1
    v, w = absorbed(-64, size, y), absorbed(-32, size * _K1, _K0)
    z = (_word(data, -56) ^ _K0) + _mixed(v[1]) * _K1
    x, y = _rotated(z + _word(data, 0), 39) * _K1, _rotated(y, 33) * _K1
    for start in range(0, size - 64, 64):
        x = _rotated(x + y + v[0] + _word(data, start + 16), 37) * _K1 ^ w[1]
        y = _rotated(y + v[1] + _word(data, start + 48), 42) * _K1 ^ v[0]
        z = _rotated(z ^ w[0], 33)
        v, w = absorbed(start, v[1] * _K1, x + w[0]), absorbed(start + 32, z + w[1], y)
        x, z = z, x
    return _folded(_folded(v[0], w[0]) + _mixed(y) * _K1 + z, _folded(v[1], w[1]) + x)
