"""Writes countries.txt.gz from the `holidays` package (MIT licence, https://github.com/vacanza/holidays).

Each line has a country or a region, and then its days off: each as the days since the one before, from 1970-01-01.
"""

import gzip
from collections import Counter
from datetime import date
from itertools import pairwise
from pathlib import Path

import holidays

YEARS = range(2010, 2051)


def days_off(country: str, region: str | None) -> set[date]:
    return set(holidays.country_holidays(country, subdiv=region, years=YEARS))


def line(code: str, days: set[date]) -> str:
    gaps = (str((later - earlier).days) for earlier, later in pairwise([date(1970, 1, 1), *sorted(days)]))
    return " ".join([code, *gaps]) + "\n"


def lines_of(country: str, regions: list[str]) -> list[str]:
    by_region = {region: days_off(country, region) for region in regions}
    # What most regions keep counts for the country: Easter Monday is no holiday in Scotland.
    kept = Counter(day for days in by_region.values() for day in days)
    common = days_off(country, None) | {day for day, count in kept.items() if 2 * count > len(regions)}
    return [line(country, common), *(line(f"{country}-{r}".replace(" ", "-"), days) for r, days in by_region.items())]


if __name__ == "__main__":
    countries = sorted(holidays.list_supported_countries(include_aliases=False).items())
    text = "".join(line for country, regions in countries for line in lines_of(country, regions))
    Path(__file__).with_name("countries.txt.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
