"""A small synthetic shop's exports, and a search of every byte of a workspace."""

import numpy as np
import pyarrow.parquet as pq

from lbsn_core.io.reading import read_with_report
from lbsn_core.services.datasets import save_dataset

PERSON, NAME, EMAIL = "card-zq77", "Ottoline Quarrie", "oq@example.org"
JANUARY = f"""user,venue,time,amount
ann,north,2024-01-05 10:00,5
bob,north,2024-01-20 11:00,6
{PERSON},south,2024-01-21 12:00,7
{PERSON},south,no time at all,7
ann,south,2024-01-31 09:00,8
"""
FEBRUARY = f"""user,venue,time,amount
ann,south,2024-01-31 09:00,8
{PERSON},north,2024-02-02 12:00,3
cat,east,2024-02-10 13:00,9
"""
USERS = f"""user,name,email,consent
ann,Ann Ash,ann@example.org,yes
bob,Bob Birch,bob@example.org,yes
cat,Cat Cedar,cat@example.org,no
{PERSON},{NAME},{EMAIL},yes
"""
FRIENDS = f"user,friend\nann,bob\nbob,cat\n{PERSON},ann\n{PERSON},dan\n"


def save_shop(workspace, checkins=JANUARY, friends=FRIENDS, users=USERS, name="Shop", **options):
    sources = [text and text.encode() for text in (checkins, friends, None, users)]
    dataset, report = read_with_report(*sources, **options)
    return save_dataset(workspace, dataset, name, "Synthetic", report)


def load_named(workspace, name="Shop", version=None):
    return workspace.load_dataset(workspace.find_dataset(name, version).digest)


def find_traces(root, *terms):
    """Return the paths under `root` whose name, bytes or decoded content has one of `terms`."""
    traces = []
    for path in root.rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        texts = [str(path.relative_to(root)), content.decode(errors="replace")]
        if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
            for column in pq.ParquetFile(path).read().columns:
                chunks = [getattr(chunk, "dictionary", chunk) for chunk in column.chunks]
                texts += [str(chunk.to_pylist()) for chunk in chunks]
        elif path.suffix == ".npz":
            with np.load(path) as arrays:
                texts += [str(array.tolist()) for array in arrays.values()]
        if any(term.lower() in text.lower() for term in terms for text in texts):
            traces.append(path.relative_to(root).as_posix())
    return sorted(traces)
