"""What the fork server imports once, so that a small job starts quickly. The worker itself never loads the maths."""

import gc
from importlib import import_module

from meanmap.processes import collect_less_garbage

collect_less_garbage()
import_module("meanmap.worker.child")
import_module("meanmap.app.execution")
import_module("pyarrow.acero")  # which Arrow would load as each job first counts rows by group
import_module("sqlalchemy.orm").configure_mappers()
gc.freeze()  # a collection writes to each object that it visits, and so would copy the server's memory into the job's
