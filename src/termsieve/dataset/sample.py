"""The model-written sample corpus inside the package."""

from pathlib import Path

TRAIN, TEST = (
    Path(__file__).parents[1] / "data" / f"sample-{part}.csv" for part in ("train", "test")
)
