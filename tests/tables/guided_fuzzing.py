"""Coverage-guided fuzzing of the file readers with Atheris: each input must be read or refused, and soon.

    pip install --target .venvs/atheris atheris
    PYTHONPATH=.venvs/atheris python -m tests.tables.guided_fuzzing .venvs/corpus -max_total_time=600

An input's first byte picks the options, and the rest is the file. The folder keeps the corpus between runs, and any
further arguments go to libFuzzer. The first input to meet each fault is printed, and the run goes on; a hang ends it.
"""

import sys
import traceback
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["meanmap"]):
    from meanmap.core.limits import MIB, Limits
    from meanmap.core.problems import Problem
    from meanmap.tables import ReadOptions
    from meanmap.tables.conventions import column_readers
    from meanmap.tables.formats import read_file
    from meanmap.tables.formats.batches import batches
    from meanmap.tables.formats.scan import Scan
    from meanmap.tables.survey import survey
    from tests.tables.fuzzing import OPTIONS, SAMPLES, exercise

LIMITS = Limits(max_expanded_bytes=4 * MIB, max_columns=50)
# One input in so many also has its columns typed, or is stored, exported and encoded. Those steps take far longer.
TYPED, IN_FULL = 4, 32
FLAGS = ["-timeout=30", "-rss_limit_mb=4096", "-max_len=8192", "-print_final_stats=1"]
faults = set()


def read_or_refuse(content, options):
    scan, lot = Scan(ReadOptions(**options), LIMITS, len(content)), zlib.crc32(content)
    with suppress(Problem):
        for batch in batches(read_file(content, scan, ""), scan):
            for name, reader in column_readers(batch.names, scan.options).items():
                values = batch.take(name)
                if lot % TYPED == 0:
                    survey(name, reader.read(values), 100)
        if lot % IN_FULL == 0:
            exercise(content, options)


def try_input(data):
    content, options = data[1:], OPTIONS[sum(data[:1]) % len(OPTIONS)]
    try:
        read_or_refuse(content, options)
    except Exception as error:
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename]
        if (place := (type(error), *ours[-1][:2])) not in faults:
            faults.add(place)
            print(f"FAULT {(content, options)!r}", *traceback.format_list(ours[-3:]), repr(error), sep="\n", flush=True)


def main(corpus, *flags):
    Path(corpus).mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(dict.fromkeys(SAMPLES)):
        is_text = b"\0" not in sample and sample[:1] not in b"\x1f(" and len(sample) > 1000
        short = b"".join(sample.splitlines(keepends=True)[:6]) if is_text else sample
        Path(corpus, f"sample-{number}").write_bytes(b"\0" + short)
    atheris.Setup([sys.argv[0], corpus, *FLAGS, f"-artifact_prefix={corpus}-", *flags], try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
