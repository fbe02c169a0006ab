import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from betimes.agent.settings import Rewards
from betimes.plugins.errors import InputError
from betimes.scenarios.checkins import Checkins
from betimes.scenarios.spec import CheckinsSpec
from betimes.scenarios.tracks import read_track

MONDAY = datetime(2026, 4, 6, tzinfo=UTC)


def gpx(tmp_path, *times):
    points = "".join(
        f'<trkpt lat="{50 + n / 1000}" lon="4">{time and f"<time>2020-01-01T{time}Z</time>"}</trkpt>'
        for n, time in enumerate(times)
    )
    path = tmp_path / "walk.gpx"
    path.write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>')
    return path


def replay(tmp_path, text, **options):
    (tmp_path / "log.csv").write_text(text)
    return Checkins(CheckinsSpec(file=tmp_path / "log.csv", **options), Rewards(), MONDAY, 0)


@pytest.mark.parametrize(
    ("times", "speed", "expected"),
    [
        (["10:00:00", "10:00:30", "10:05:00"], None, [0, 30, 300]),
        (["10:00:00", "10:00:30", "10:05:00"], 11.12, [0, 10, 20]),
        (["", "", ""], None, [0, 79, 159]),
        (["10:00:00"] * 3, None, [0, 79, 159]),
        (["10:00:00", "09:00:00", "09:00:10"], None, [0, 79, 89]),
    ],
)
def test_a_track_keeps_its_pace_and_is_walked_where_its_times_are_unusable(tmp_path, times, speed, expected):
    assert [round(point.after) for point in read_track(gpx(tmp_path, *times), speed)] == expected


def test_a_file_that_is_no_track_says_so(tmp_path):
    path = gpx(tmp_path)
    with pytest.raises(InputError, match="no track or route point"):
        read_track(path, None)
    path.write_text("lat,lon")
    with pytest.raises(InputError, match="cannot be read as GPX"):
        read_track(path, None)


@pytest.mark.skipif("BETIMES_DATA" not in os.environ, reason="BETIMES_DATA is not set")
def test_real_tracks_take_a_plausible_time():
    paths = list(Path(os.environ["BETIMES_DATA"], "gpx").glob("*.gpx"))
    assert paths
    for path in paths:
        times = [point.after for point in read_track(path, None)]
        assert times == sorted(times) and 300 < times[-1] < 86_400, path


def test_weekdays_and_hours_run_on_into_the_next_week(tmp_path):
    rows = ["a,x,50,4,Tuesday,9", "a,y,50,4,Tuesday,9", "b,x,50,4,mon,1", "a,x,50,4,Monday,8"]
    log = replay(tmp_path, "\n".join(["label,poi,lat,lon,day,hour", *rows]))
    times = [f"{visit.user} {datetime.fromtimestamp(visit.at, UTC):%d %H:%M}" for visit in log.visits]
    assert times == ["b 06 01:00", "a 07 09:00", "a 07 09:01", "a 13 08:00"]


def test_a_dated_log_keeps_its_weekdays_and_only_the_real_visit_gets_a_yes(tmp_path):
    text = "User;Venue;Lat;Lng;Time;Sky\na;x;50,125;4;2012-04-05 18:30;rain\nb;y;50;4;2012-04-06 09:00;"
    log = replay(tmp_path, text, context=["sky"])
    *_, at, fix = [move for move, _ in zip(log.play(), range(4), strict=False)]
    assert datetime.fromtimestamp(at, UTC) == datetime(2026, 4, 9, 18, 30, tzinfo=UTC)
    assert fix.context == {"sky": "rain"} and fix.lat == pytest.approx(50.125, abs=0.002)
    assert [log.reply("a", item, at).outcome for item in log.items] == ["accepted", "refused"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,place,lat,lon\na,x,50,4", "line 2: a check-in needs a `time`"),
        ("user,place,lat,lon,day,hour\na,x,95,4,mon,1", "line 2: lat must be"),
        ("user,place,lat,lon,day,hour\na,x,50,4,Montag,25", "line 2: the hour"),
        ("user,place,lat,lon,time", "no check-in"),
    ],
)
def test_a_bad_log_names_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        replay(tmp_path, text)
