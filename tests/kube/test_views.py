import msgspec
import pytest

from forestay.kube.views import Event

MADE, FIRST, LAST = (f"2026-01-01T00:0{minute}:00Z" for minute in range(3))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"firstTimestamp": FIRST, "lastTimestamp": LAST, "eventTime": None}, LAST),
        ({"lastTimestamp": None, "eventTime": FIRST}, FIRST),
        ({"eventTime": FIRST, "series": {"count": 9, "lastObservedTime": LAST}}, LAST),
        ({}, MADE),
    ],
    ids=["core", "events.k8s.io", "series", "untimed"],
)
def test_an_events_time_is_when_it_last_happened(fields, expected):
    event = msgspec.convert({"metadata": {"creationTimestamp": MADE}, **fields}, Event)
    assert event.time == expected
