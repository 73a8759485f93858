from years import is_leap_year


def test_every_fourth_year():
    assert is_leap_year(2024)
    assert not is_leap_year(2023)


def test_centuries():
    assert is_leap_year(2000)
    assert not is_leap_year(1900)
