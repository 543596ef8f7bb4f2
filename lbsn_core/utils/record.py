"""A result in the form in which it is passed between processes and stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lbsn_core.utils.arrays import Arrays


@dataclass(frozen=True)
class Record:
    """JSON-serialisable metadata in `about`, with named tables and arrays."""

    about: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)
