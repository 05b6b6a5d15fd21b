"""Reading a long listing by its changes gives what reading it whole gives, for less work."""

import random
from itertools import accumulate

from gitmem.store.git import listings, raw
from gitmem.store.git.listings import Listing
from gitmem.store.sync.validation import _TreeChecker
from tests.benchmarks import stores
from tests.store.machines import Machine


def entry(name, mode=b"100644", blob=b"\0 " * 10):
    return b"%s %s\0%s" % (mode, name, blob)


def key(item):
    mode, name, _ = raw.fields(item)
    return name + "/" * (mode == raw.FOLDER)


def is_valid(data):
    items = raw.entries(data)
    names = {raw.fields(item)[1] for item in items}
    return b"".join(items) == data and len(names) == len(items) and items == sorted(items, key=key)


def test_each_version_is_read_and_judged_as_if_it_were_the_first():
    chance, refused = random.Random(1), 0
    for _ in range(150):
        items = [entry(b"%04d" % (number * 10)) for number in range(chance.randrange(1, 400))]
        listing, order, before = Listing(), _TreeChecker(), set()
        while True:
            listing.update(data := b"".join(items))
            now = raw.entries(data)
            assert [item for piece in listing.pieces for item in piece.items] == now
            assert order.is_well_formed(data) == is_valid(data)
            if not is_valid(data):
                refused += 1
                break
            assert listing.differences() == (before - set(now), set(now) - before)
            before, at = set(now), chance.randrange(len(items) + 1)
            name = b"%04d" % chance.randrange(4000)
            match chance.randrange(12):
                case 0:  # out of order, at a piece's edge as often as inside one
                    edges = accumulate(len(piece.items) for piece in listing.pieces)
                    items.insert(chance.choice([at, *edges]), entry(name))
                case 1:
                    items.insert(at, chance.choice([b"x", b"\0", b"100644 cut\0short"]))
                case 2:  # a folder with a file's name, and many names between the two
                    between = [entry(b"0000.%03d" % number) for number in range(100)]
                    items = sorted({*items, *between}, key=key)
                case 3:
                    items = sorted([*items, entry(b"0000", raw.FOLDER)], key=key)
                case 4 | 5:
                    del items[at : at + chance.choice([1, 100])]
                case _:
                    items = sorted([*items, entry(name, blob=chance.randbytes(20))], key=key)
    assert refused == 150


def test_a_first_pull_and_a_purge_parse_little_of_each_version(tmp_path, monkeypatch, no_worker):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr(listings, "_FEWEST", 2)
    monkeypatch.setattr(listings, "_MOST", 8)
    source, machine = Machine(tmp_path / "a"), Machine(tmp_path / "b")
    source.put("first", "One.\n")
    stores._replay(source.dir(), stores._writes(stores.Size("", 120, 0, 120)))
    sizes = {"update": 0, "_add": 0}  # the bytes of all versions, and those that were parsed

    def count(name):
        real = getattr(Listing, name)

        def counting(self, data, **how):
            sizes[name] += len(data)
            return real(self, data, **how)

        monkeypatch.setattr(Listing, name, counting)

    for name in sizes:
        count(name)
    machine.sync(source.dir(), push=False)
    machine.purge("topic-1")
    assert len(machine.list()) == 120
    assert 0 < sizes["_add"] < sizes["update"] / 3
