"""Times the whole `bench audit` command from an empty feature cache, on an otherwise idle machine.

    python benchmarks/audit_speed.py [--rows 50000]

The rows are generated support tickets, all different, in 80 long-tailed classes. One in five leaves out half of what
decides its class, and one in eight takes the label of a random other row.
"""

import argparse
import tempfile
from contextlib import chdir
from itertools import product

import numpy as np
import pandas as pd
from grid_speed import bench

from labelnoise.hashing import random_stream

THINGS = [
    ("laptop", "notebook", "work computer"),
    ("phone", "mobile", "handset"),
    ("printer", "copier", "scanner"),
    ("router", "modem", "access point"),
    ("monitor", "display", "second screen"),
    ("headset", "speaker", "microphone"),
    ("camera", "webcam", "video recorder"),
    ("keyboard", "mouse", "trackpad"),
    ("watch", "fitness band", "step counter"),
    ("television", "projector", "streaming box"),
]
TROUBLES = [
    ("has not arrived", "is still not here", "was lost in the post"),
    ("came cracked", "was damaged in the box", "has a broken corner"),
    ("will not turn on", "has no power", "does not start"),
    ("was charged twice", "cost more than the listed price", "is wrong on the invoice"),
    ("should go back to you", "is to be returned", "is not wanted any more"),
    ("gets very hot", "overheats", "smells of burning"),
    ("cannot be updated", "fails to install the new software", "is stuck on an old version"),
    ("keeps losing its connection", "drops off the network", "will not pair"),
]
OPENERS = ["Hello,", "Hi there,", "Good morning,", "Sorry to write again, but", "As I told your colleague,", ""]
CLOSERS = ["Please help.", "What should I do?", "I need it for work this week.", "Thanks.", "Can you call me?", ""]
CLASSES = list(product(THINGS, TROUBLES))
RARE = 20
"""The number of smallest classes that are reported as rare, and of largest that are reported as common."""


def tickets(rows: int) -> pd.DataFrame:
    rng = random_stream(0, "tickets")
    shares = rng.permutation(np.arange(1, len(CLASSES) + 1) ** -1.5)
    true = rng.permutation(
        np.r_[: len(CLASSES), rng.choice(len(CLASSES), rows - len(CLASSES), p=shares / shares.sum())]
    )
    texts = []
    for number, label in zip(10_000 + rng.permutation(rows), true, strict=True):
        thing, trouble = (rng.choice(words) for words in CLASSES[label])
        thing, trouble = [("item", trouble), (thing, "has a problem"), (thing, trouble)][
            rng.choice(3, p=[0.1, 0.1, 0.8])
        ]
        texts.append(f"{rng.choice(OPENERS)} the {thing} from order {number} {trouble}. {rng.choice(CLOSERS)}".strip())
    given = np.where(rng.random(rows) < 1 / 8, rng.permutation(true), true)
    names = np.array([f"{thing[0]} {trouble[0]}" for thing, trouble in CLASSES])
    return pd.DataFrame({"text": texts, "label": names[given], "wrong": given != true})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=50_000)
    frame = tickets(parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        frame[["text", "label"]].to_csv("tickets.csv", index=False)
        seconds, gigabytes = bench("audit", "tickets.csv", "--out", "audit", BENCH_CACHE="cache")
        frame["flagged"] = pd.read_csv("audit/review.csv").sort_values("row").flagged.to_numpy(bool)

    print(f"{len(frame)} rows, {frame.wrong.mean():.1%} wrong: {seconds:.0f} s, at most {gigabytes:.2f} GB")
    sizes = frame.label.value_counts()
    for name, classes in (("largest", sizes[:RARE]), ("smallest", sizes[-RARE:])):
        rows = frame[frame.label.isin(classes.index)]
        right, wrong = rows.flagged[~rows.wrong].mean(), rows.flagged[rows.wrong].mean()
        print(
            f"The {RARE} {name} classes, of {classes.min()} to {classes.max()} rows: "
            f"flagged {right:.1%} of the right labels and {wrong:.1%} of the wrong"
        )


if __name__ == "__main__":
    main()
