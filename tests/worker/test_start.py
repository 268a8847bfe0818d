import subprocess
import sys


def test_a_workers_own_process_loads_neither_the_maths_nor_the_migrations():
    script = "import sys, meanmap.cli.main, meanmap.worker.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pyarrow", "alembic", "fastapi"} & set(loaded)
