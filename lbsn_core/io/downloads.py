"""Download and caching of public datasets."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import Filter
from lbsn_core.data.report import ImportReport
from lbsn_core.data.schema import TableKind
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.input_table import InputTable
from lbsn_core.io.limits import LIMITS
from lbsn_core.io.reading import read_inputs
from lbsn_core.io.sources import unpack_source
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class PublicDataset:
    title: str
    description: str
    credit: str
    urls: dict[TableKind, str]
    member_suffix: str = ""  # Selects one file from a zip of several.

    @property
    def worldwide(self) -> bool:
        return not self.member_suffix


def _define_snap(title: str, extent: str) -> PublicDataset:
    stem = f"https://snap.stanford.edu/data/loc-{title.lower()}"
    credit = (
        "Cho, Myers and Leskovec, “Friendship and Mobility: User Movement in Location-Based Social "
        "Networks”, KDD 2011. Published by the Stanford Network Analysis Project."
    )
    urls: dict[TableKind, str] = {
        "checkins": f"{stem}_totalCheckins.txt.gz",
        "friends": f"{stem}_edges.txt.gz",
    }
    return PublicDataset(title, f"{extent}, with friendships.", credit, urls)


def _define_foursquare(city: str, code: str) -> PublicDataset:
    credit = (
        "Yang, Zhang, Zheng and Yu, “Modeling User Activity Preference by Leveraging User Spatial "
        "Temporal Characteristics in LBSNs”, IEEE Transactions on Systems, Man, and Cybernetics: "
        "Systems, 2015."
    )
    url = "https://www-public.imtbs-tsp.eu/~zhang_da/pub/dataset_tsmc2014.zip"
    description = "Check-ins from 2012 and 2013, with categories and no friendships."
    return PublicDataset(
        f"Foursquare {city}", description, credit, {"checkins": url}, f"_{code}.txt"
    )


PUBLIC_DATASETS = {
    "gowalla": _define_snap("Gowalla", "6.4 million check-ins from 2009 and 2010"),
    "brightkite": _define_snap("Brightkite", "Over 4 million check-ins, 2008 to 2010"),
    "foursquare-nyc": _define_foursquare("New York", "NYC"),
    "foursquare-tokyo": _define_foursquare("Tokyo", "TKY"),
}
# South, west, north and east, in degrees, and the time zone.
CITIES = {
    "Austin": ((30.10, -97.95, 30.52, -97.56), "America/Chicago"),
    "Chicago": ((41.64, -87.94, 42.03, -87.52), "America/Chicago"),
    "Dallas": ((32.61, -97.00, 33.03, -96.55), "America/Chicago"),
    "Denver": ((39.61, -105.11, 39.92, -104.60), "America/Denver"),
    "London": ((51.28, -0.51, 51.70, 0.34), "Europe/London"),
    "Los Angeles": ((33.70, -118.67, 34.34, -118.15), "America/Los_Angeles"),
    "New York": ((40.47, -74.26, 40.92, -73.70), "America/New_York"),
    "San Francisco": ((37.70, -122.52, 37.84, -122.35), "America/Los_Angeles"),
    "Seattle": ((47.48, -122.44, 47.74, -122.22), "America/Los_Angeles"),
    "Stockholm": ((59.22, 17.76, 59.44, 18.20), "Europe/Stockholm"),
    "Tokyo": ((35.50, 139.45, 35.90, 139.92), "Asia/Tokyo"),
}


def fetch_dataset(
    name: str, city: str | None, cache_directory: Path, run: Run, crop: Filter | None = None
) -> tuple[Dataset, ImportReport]:
    """Read `PUBLIC_DATASETS[name]`, cropped by `crop` and to `CITIES[city]` while it is streamed.

    An area in `crop` replaces the city's, whose time zone stays. Only files that `cache_directory`
    lacks are downloaded. Raises `InputError` if a download fails, its content is invalid, or the
    crop leaves no check-in.
    """
    source = PUBLIC_DATASETS[name]
    area, zone = CITIES[city] if city else (None, None)
    crop = crop or Filter()
    crop = crop.model_copy(update={"area": crop.area or area})
    stages = {"checkins": run.slice_progress(0, 0.7), "friends": run.slice_progress(0.7, 0.8)}
    paths = {
        kind: _download_file(url, cache_directory, stages[kind])
        for kind, url in source.urls.items()
    }
    run.report(0.8, "Reading")
    inputs = []
    try:
        inputs = [
            InputTable(part, kind, Corrections(time_zone=zone))
            for kind, path in paths.items()
            for part in unpack_source(path)
            if part.name.endswith(source.member_suffix)
        ]
        return read_inputs(inputs, crop=crop)
    except InputError as error:
        names = tuple(table.part.name for table in inputs)
        if inputs and not error.message.startswith(names):  # The crop is at fault, not a file.
            raise
        for path in paths.values():  # Do not cache invalid content, such as a sign-in page.
            path.unlink(missing_ok=True)
        raise InputError(
            f"What arrived is not the {source.title} dataset. Try again later. ({error.message})"
        ) from error


def _download_file(url: str, cache_directory: Path, run: Run) -> Path:
    """Return the cached path of `url`, downloading it first if it is absent."""
    import pooch
    import requests

    parts = urlsplit(url)
    name = parts.path.rpartition("/")[2]
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(
        progressbar=_ProgressAdapter(name, run), chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS
    )
    cache_directory.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(cache_directory / f".{name}.lock"):
            # The publishers give no checksums. Gzip and zip carry their own.
            return Path(pooch.retrieve(url, None, name, cache_directory, downloader=downloader))
    except requests.HTTPError as error:
        raise InputError(
            f"{parts.hostname} would not give {name} ({str(error).partition(' for url')[0]}). "
            "Try later, or get the file yourself and load it."
        ) from error
    except requests.RequestException as error:
        raise InputError(
            f"{parts.hostname} cannot be reached, or the connection broke: this machine may be "
            "offline. Connect and try again, or get the file elsewhere and load it."
        ) from error


@dataclass
class _ProgressAdapter:
    """The subset of tqdm's interface that pooch calls, forwarded to `run`."""

    name: str
    run: Run
    total: int = 0
    received: int = 0

    def update(self, size: int) -> None:
        self.received += size
        LIMITS.validate_size(self.name, size=max(self.total, self.received))
        fraction = min(self.received / self.total, 1) if self.total else 0
        self.run.report(fraction, f"Downloading {self.name}: {self.received / 1e6:,.0f} MB")

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None:
        pass
