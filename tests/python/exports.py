"""A small feed, whose ninth day has a new code."""

import os
import subprocess
import time

import numpy as np
import pandas as pd


def export(day, rows=600):
    random = np.random.default_rng(day)
    return pd.DataFrame(
        {
            "id": [f"B{day:02}{row:06}" for row in range(rows)],
            "reg_type": random.choice(["FULL", "DAY", "COMP"], rows, p=[0.6, 0.35, 0.05]),
            "amount": random.choice([495.0, 195.0, 95.0, 49.99], rows),
            "channel": random.choice(["web", "mobile", "desk"], rows),
            "seconds": random.lognormal(5, 1, rows).round(2),
        }
    )


def recoded(day):
    return export(day).replace({"reg_type": {"COMP": "CX"}})


def deliver(folder, date, frame):
    file = folder / f"registrations_{date}.csv"
    frame.to_csv(file, index=False)
    os.utime(file, (time.time() - 60,) * 2)
    return file


def approved(folder, settings=""):
    """The configuration of the feed `registrations`, with 1 to 8 March 2026 approved."""
    config = folder / "semdrift.toml"
    config.write_text(f'[feeds.registrations]\nvendor = "acme"\npath = "registrations_{{date}}.csv"\n{settings}')
    for day in range(1, 9):
        deliver(folder, f"2026-03-0{day}", export(day))
    subprocess.run(["semdrift", "adopt", "--by", "ops", "--now", "2026-03-08T12:00"], cwd=folder, check=True)
    return config
