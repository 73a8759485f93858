from durations import parse


def test_one_unit():
    assert parse("90m") == 5400
    assert parse("2h") == 7200
