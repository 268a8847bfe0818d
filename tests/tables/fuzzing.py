"""Sample files, random damage to them, and all that the service might do with the result."""

import random
from contextlib import suppress

import numpy as np

from meanmap.core.classes import settle_classes
from meanmap.core.label_values import doubts_about
from meanmap.core.limits import Limits
from meanmap.core.problems import Problem
from meanmap.core.tally import Reading
from meanmap.features.encoder import Encoder
from meanmap.tables import Entries, ReadOptions, export_csv, export_parquet
from tests.tables.support import read
from tests.tables.test_formats import FORMS

SAMPLES = [
    *(content if isinstance(content, bytes) else content.encode() for content in FORMS.values()),
    *[
        b'on;x;v\n13/02/2024 10:00;1.234,5;"[1, 2]"\n01/02/2024;(3);"[3, 4]"\n;5%;\n',
        b"1 qid:1 1:0.5 7:1e3\n-1 qid:2 2:1 # note\n",
        b'[{"a": {"b": [1, 2]}, "c": "x", "d": 1}, {"a": {"b": [3, 4.5]}, "c": null, "d": true}]',
        b'{"columns": ["a", "b"], "data": [[1, "x"], [2, "y"]]}',
        b"# a b\n1 2\n3 4\n",
        b"a,b\n1,2\n3,4\n",
        b'a,b,c\n"2,500-",x\n"9,000+",y\n4000,x\n',
        b'// note\n{"a": [{"b": ["x", "y"]}], "c": 1}\n{"a": [], "c": 2}\n',
        b'{"rows": [{"a": [1]}, {"a": [-1, 2]}], "options": {"missing": [-1], "explode": "a"}}',
    ]
    * 5,
]
PIECES = [
    *(bytes([byte]) for byte in b'",;\t| \r\n#\\.-+e0:[]{}\0\xff\xc3'),
    *(
        text.encode()
        for text in ("sep=", "\ufeff", "1e999", "9" * 30, "NaN", "null", '""', "\\ud800", "é", "\u2028", "\x85")
    ),
]
OPTIONS = [
    *[{}] * 12,
    *({"header_row": 2}, {"data_row": 3}, {"header": False}, {"separator": " "}, {"decimal": ","}, {"missing": ["1"]}),
    *({"format": "json"}, {"format": "svmlight"}, {"encoding": "utf-16"}),
    *({"explode": "a.b"}, {"explode": ["a", "v"]}, {"pad_rows": True}, {"bounds": True}, {"missing": {"a": ["1"]}}),
]


def damaged(seed):
    chance = random.Random(seed)
    content = chance.choice(SAMPLES)
    if chance.random() < 0.5 and content[:20].isascii() and b"\0" not in content:
        content = b"".join(content.splitlines(keepends=True)[: chance.randint(1, 8)])
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        start = chance.randrange(min(len(content), chance.choice([60, 10**6])) + 1)
        end = start + chance.choice([0, 0, 1, 1, 5, 30])
        piece = chance.choice(
            [b"", chance.choice(PIECES), chance.choice(PIECES), chance.randbytes(end - start), content[start:end] * 2]
        )
        content = content[:start] + piece + content[end:]
    return content, chance.choice(OPTIONS)


def exercise(content, options):
    """Everything that the service might do with a file. Returns whether nothing was refused."""
    with suppress(Problem):
        dataset = read(content, **options)
        assert all(export_csv(dataset.frame)) and b"".join(export_parquet(dataset.frame))
        for name in list(dataset.types)[:3]:
            for role in ("label", "key", "number"):
                with suppress(Problem):
                    tally = dataset.frame.tally(Reading(name, role))
                    entries = np.concatenate([Entries(tally)(table) for table in dataset.frame.tables()])
                    assert np.bincount(entries).tolist() == tally.counts.tolist()
                    doubts_about(settle_classes(tally.values[0], None, tally.readings[0], Limits()), name)
        encoder = Encoder.from_json(dataset.encoder().to_json())
        stored = dataset.encoded(encoder)
        assert np.isfinite(stored).all()
        assert np.isfinite(encoder.encode_file(content, ReadOptions(**options), Limits())[0].to_array()).all()
        return True
    return False
