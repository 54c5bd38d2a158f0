"""Bringing the record of an older saved posterior up to the current format."""

import numpy as np

from bayesridge._base.provenance import UNRECORDED, parts_of, provenance_of
from bayesridge.io.records import Record, to_rows


def from_format_1(record: Record) -> Record:
    """Return the record in format 2, which keeps fingerprints where format 1 kept whole rows."""
    seen = [record["rows"] and to_rows(record["rows"])]
    for prior in (record.get("prior"), *record.get("model", {}).values()):
        if isinstance(prior, dict):
            seen.append(prior["source"] and to_rows(prior["source"]))
            prior["provenance"] = parts_of(seen[-1])
    if record["kind"] == "gaussian":
        s2 = record["noise_variance"]
        record["noise_sd"] = None if s2 is None else np.sqrt(s2)
    if record.get("empirical_bayes"):
        record["empirical_bayes"]["intercept"] = record["columns"]["intercept"]
    # Only a conjugate fit was saved with all that it had learnt from.
    lost = () if "model" in record else (UNRECORDED,)
    return record | {"provenance": parts_of(provenance_of(*seen)) + lost}
