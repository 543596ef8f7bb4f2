"""The column orders of files without a header. The first layout that matches is used."""

from dataclasses import dataclass

from lbsn_core.data.schema import TableKind


@dataclass(frozen=True)
class Layout:
    name: str
    kind: TableKind
    roles: str  # In column order; "-" for a column that is not used.


HEADERLESS_LAYOUTS = [
    Layout("SNAP Gowalla or Brightkite", "checkins", "user time lat lon venue"),
    Layout("Foursquare TSMC2014", "checkins", "user venue - category lat lon utc_offset time"),
    Layout("Check-ins with dates and times of day", "checkins", "user venue time clock"),
    Layout("Foursquare TIST2015 or WWW2019", "checkins", "user venue time utc_offset"),
    Layout("Weeplaces", "checkins", "user venue time lat lon - category"),
    Layout("Check-ins with times", "checkins", "user venue time"),
    Layout("Check-ins with times", "checkins", "user time venue"),
    Layout("Check-ins with times", "checkins", "user venue time -"),
    Layout("Check-ins with places", "checkins", "user venue time lat lon"),
    Layout("Check-ins with categories", "checkins", "user venue time lat lon category"),
    Layout("Check-ins with places", "checkins", "user venue lat lon time"),
    Layout("Ratings with times", "checkins", "user venue - time"),
    Layout("Pairs of users", "friends", "user friend"),
    Layout("Pairs of user and venue", "checkins", "user venue"),
    Layout("Foursquare TIST2015 or WWW2019 places", "venues", "venue lat lon category -"),
    Layout("Venue coordinates", "venues", "venue lat lon"),
    Layout("Venue coordinates and categories", "venues", "venue lat lon category"),
    Layout("Named venues", "venues", "venue name lat lon"),
    Layout("Named venues with categories", "venues", "venue name category lat lon"),
    Layout("Pairs of users with a weight or date", "friends", "user friend -"),
]
