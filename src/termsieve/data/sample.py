"""Where the sample corpus is."""

from pathlib import Path

TRAIN, TEST = (Path(__file__).with_name(f"sample-{part}.csv") for part in ("train", "test"))
