"""Size limits on what users send. Each is a setting: `MEANMAP_` and its name in capitals."""

from pydantic import BaseModel, PositiveInt

MIB, GIB = 2**20, 2**30


class Limits(BaseModel):
    max_upload_bytes: PositiveInt = 4 * GIB
    max_expanded_bytes: PositiveInt = 32 * GIB
    max_expansion_ratio: PositiveInt = 500  # of a compressed file, once it has grown past max_body_bytes
    max_workbook_bytes: PositiveInt = 512 * MIB  # expanded; a sheet cannot be streamed
    max_body_bytes: PositiveInt = 256 * MIB  # a body that is parsed in memory: anything but an uploaded file
    max_columns: PositiveInt = 20_000
    max_sparse_features: PositiveInt = 2**24
    max_cell_bytes: PositiveInt = MIB
    max_json_depth: PositiveInt = 32
    max_classes: PositiveInt = 1000
    max_bags: PositiveInt = 5_000_000
    max_prediction_rows: PositiveInt = 100_000
    max_prediction_scores: PositiveInt = 100_000_000  # rows × classes; the answer is then some 4 GB of JSON
    max_embedded_texts: PositiveInt = 5000  # in one column of a prediction; long ones then take about a minute
