def is_leap_year(year):
    """Return True if the year is a leap year."""
    raise NotImplementedError
