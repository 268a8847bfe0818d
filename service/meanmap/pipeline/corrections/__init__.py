"""Labels that someone has checked, written into a copy of their dataset.

request    what the user sends, as a list of ids with a class each
targets    the rows that those ids name
writing    the column that they go in, and the supervision that reads it
"""

from meanmap.pipeline.corrections.request import Corrections
from meanmap.pipeline.corrections.writing import correct

__all__ = ["Corrections", "correct"]
