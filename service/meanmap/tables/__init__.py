"""Users' files → stored parts → encoded rows.

formats/    find a file's format and dialect, and give its columns as Arrow arrays
spelling/   read numbers, dates, vectors and gaps from text
ingest      types the columns, and writes the parts and their profile
frame       a stored dataset: tallies, the user's own values, exports
encoding/   the features that a model sees, from a part or from a request
"""

from meanmap.tables.encoding.encoder import Encoder
from meanmap.tables.encoding.features import Features, choose_columns
from meanmap.tables.encoding.fitting import fit_encoder
from meanmap.tables.encoding.leaks import label_leaks
from meanmap.tables.export import csv_lines, export_csv, export_parquet
from meanmap.tables.formats import is_packed
from meanmap.tables.frame import Frame
from meanmap.tables.ingest import Upload, read_records, read_table, write_tables
from meanmap.tables.options import ReadAs, ReadOptions
from meanmap.tables.parts import Part, open_part
from meanmap.tables.profile import ColumnSummary, Profile
from meanmap.tables.tallies import Entries

__all__ = [
    "ColumnSummary",
    "Encoder",
    "Entries",
    "Features",
    "Frame",
    "Part",
    "Profile",
    "ReadAs",
    "ReadOptions",
    "Upload",
    "choose_columns",
    "csv_lines",
    "export_csv",
    "export_parquet",
    "fit_encoder",
    "is_packed",
    "label_leaks",
    "open_part",
    "read_records",
    "read_table",
    "write_tables",
]
