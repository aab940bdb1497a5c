"""One instant is one time, whatever its zone."""

import pandas as pd
import polars as pl
import pytest

from ssplib import InputError, read_observations
from ssplib.files.requests import read_requests

NEW_YORK = "America/New_York"
FEBRUARY = pd.date_range("2024-02-01 08:00", periods=3, tz=NEW_YORK)
TRAINING = {
    "named": FEBRUARY,
    "offsets": FEBRUARY.astype(str),
    "utc": FEBRUARY.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ"),
    "unix": [stamp.timestamp() for stamp in FEBRUARY],
    "bare": FEBRUARY.tz_localize(None).astype(str),
}
JULY = pd.Timestamp("2024-07-08 08:00", tz=NEW_YORK)


def trained(kind, **options):
    return read_observations(pd.DataFrame({"time": TRAINING[kind], "a->b": 1}), **options)


def hour(stamp, log):
    return read_requests({"time": stamp}, log.schema).X["time"][0].hour


@pytest.mark.parametrize("kind", TRAINING)
def test_a_named_zone_puts_every_stamp_on_its_clock(write, kind):
    log = trained(kind, timezone=None if kind == "named" else NEW_YORK)
    assert log.schema.clock == NEW_YORK
    assert log.X["time"].dt.hour().to_list() == [8] * 3 and log.times.tolist() == TRAINING["unix"]
    for stamp in (
        JULY,
        JULY.tz_convert("Asia/Tokyo"),
        JULY.timestamp(),
        "2024-07-08T12:00Z",
        "2024-07-08 08:00",
    ):
        for source in (
            {"time": stamp},
            pd.DataFrame({"time": [stamp]}),
            pl.DataFrame({"time": [stamp]}),
            write(f"time\n{stamp}\n"),
        ):
            requests = read_requests(source, log.schema)
            assert (requests.X["time"][0].hour, requests.times[0]) == (8, JULY.timestamp())


@pytest.mark.parametrize("kind", ["utc", "unix"])
def test_utc_is_stated_and_a_bare_stamp_cannot_be_put_on_it(kind):
    log = trained(kind)
    assert (log.schema.clock, hour(str(JULY), log)) == ("UTC", 12)
    assert read_requests(log.X, log.schema).times.tolist() == TRAINING["unix"]
    with pytest.raises(InputError, match=r"training clock \(UTC\); fit with --timezone"):
        hour("2024-07-08 08:00", log)


def test_offsets_tell_the_clock_only_as_far_as_the_zones_that_fit_them_agree():
    log = trained("offsets")
    assert log.schema.clock == "local time at UTC-05:00"
    assert [hour(stamp, log) for stamp in (str(JULY), "2024-07-08 08:00", "2024-02-20T13:00Z")] == [8] * 3
    with pytest.raises(InputError, match="--timezone"):
        hour("2024-07-08T12:00Z", log)


def test_a_zone_means_nothing_on_a_clock_that_has_none():
    with pytest.raises(InputError, match=r"no known zone.*--timezone"):
        hour("2024-07-08T12:00Z", trained("bare"))
    with pytest.raises(InputError, match="no time zone 'Mars'"):
        trained("bare", timezone="Mars")


def test_stamps_keep_their_clock_through_daylight_saving_only():
    def hours(*stamps):
        return read_observations({"at": list(stamps), "a->b": 1}).X["at"].dt.hour().to_list()

    assert hours("2024-01-05T08:00+01:00", "2024-07-05T08:00:00.5+02:00") == [8, 8]
    assert hours("2024-01-05T08:00+01:00", "2024-01-05 02:00:00-05:00") == [7, 7]


def test_a_log_that_was_read_on_another_clock_is_moved():
    assert read_requests(trained("utc"), trained("named").schema).X["time"][0].hour == 8
    assert read_requests(trained("named"), trained("utc").schema).X["time"][0].hour == 13
