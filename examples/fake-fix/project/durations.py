SECONDS = {"h": 3600, "m": 60, "s": 1}


def parse(text):
    """Return the seconds in a duration, such as "90m"."""
    return int(text[:-1]) * SECONDS[text[-1]]
