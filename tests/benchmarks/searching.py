"""Warm `Memory.search`, against plain FTS5 BM25 over the same texts, held in memory."""

import re
from contextlib import closing

from tests.benchmarks import quality, stores, timing
from tests.benchmarks.prose import Writer


def report(store):
    size = store.size
    texts = [stores.topic(number) for number in range(size.topics)]
    for number in range(size.exchanges):
        said = stores.exchange(number, size)
        texts.append(f"{said.question}\n{said.answer}")
    notes = [{"id": str(number), "body": text} for number, text in enumerate(texts)]
    writers = [Writer(n * 7 % size.topics, "search") for n in range(4 * size.rounds)]
    queries = {
        "warm search": [writer.question() for writer in writers],
        "warm search, long query": [writer.long_prompt() for writer in writers[:9]],
    }
    with closing(quality.plain_index({"notes": notes})) as plain:
        for _ in range(3):
            store.memory.search(writers[0].title())
        for label, asked in queries.items():
            ours, theirs = [], []
            for query in asked:
                # Each word once: FTS5 would read a repeated one's postings again.
                words = dict.fromkeys(re.findall(r"\w+", quality.with_pairs(query).lower()))
                theirs.append(timing.call(quality.plain_search, plain, " ".join(words)))
                ours.append(timing.call(store.memory.search, query, None, quality.TOP))
            assert all(sample.result for sample in ours + theirs)
            timing.compare(label, ours, theirs, 0.25 if size.name == "large" else 1.25)
