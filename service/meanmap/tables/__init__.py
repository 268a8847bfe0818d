"""Users' files → typed columns, in stored parts.

formats/    find a file's format and dialect, and give its columns as Arrow arrays
spelling/   read numbers, dates, vectors and gaps from text
ingest      types the columns, and writes the parts and their profile
frame       a stored dataset: tallies, the user's own values, exports
editing     a copy of one with some cells set; `lookup` reads its rows in any order
stacking    a table with a column for each group, seen as one with a row for each
"""

from meanmap.tables.conventions import options_for_totals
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
    "Entries",
    "Frame",
    "Part",
    "Profile",
    "ReadAs",
    "ReadOptions",
    "Upload",
    "csv_lines",
    "export_csv",
    "export_parquet",
    "is_packed",
    "open_part",
    "options_for_totals",
    "read_records",
    "read_table",
    "write_tables",
]
