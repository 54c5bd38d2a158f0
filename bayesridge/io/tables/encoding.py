"""The documented import path of `make_design` and its results."""

from bayesridge.tables.encode.design import TableDesign, make_design
from bayesridge.tables.encode.encoding import Encoded, Encoding
from bayesridge.tables.names import find_column

__all__ = ["Encoded", "Encoding", "TableDesign", "find_column", "make_design"]
