"""What the store takes in and gives back. These models are also the lines of an export."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Share = Annotated[float, Field(ge=0, le=1)]


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )


class Cell(Record):
    """One seed of one experiment, in canonical form, and the run that answers it."""

    run_id: str
    dataset: str
    backbone: str
    method: str
    variant: str
    noise: str
    rate: Share
    seed: int = Field(ge=0, lt=2**63)


class GridCell(Record):
    """A cell as a grid asked for it. Equal cells share one run."""

    cell: Cell
    noise: str
    rate: Share


class Epoch(Record):
    epoch: int = Field(ge=1)
    test_acc: Share
    test_f1: Share
    val_acc: Share | None
    """Against the validation rows' noisy labels."""
    train_loss: float | None
    fit_right: Share | None
    """The share of rightly labelled training rows that the model gives their given label."""
    fit_wrong: Share | None
    """The same for wrongly labelled rows: how much noise has been memorised."""
    kept_share: Share | None
    kept_purity: Share | None
    """For a method that selects rows: the share of right labels among them."""
    diagnostics: dict[str, JsonValue]


class Scores(Record):
    """Accuracy and macro-F1 at the three epochs that a report can ask for."""

    best_acc: Share
    last_acc: Share
    selected_acc: Share | None
    best_f1: Share
    last_f1: Share
    selected_f1: Share | None


class Run(Record):
    """A finished run."""

    cell: Cell
    config_id: str
    data_hash: str
    labels_hash: str
    method_version: str
    model: str
    params: dict[str, dict[str, JsonValue]]
    """Every resolved parameter, under `method`, `recipe`, `backbone` and `data`."""
    oracle: list[str]
    caveats: list[str]
    identifiable: bool
    actual_rate: Share | None
    confusion: list[list[int]] | None
    scores: Scores
    detection_ap: Share | None
    detection_auroc: Share | None
    curve: list[Epoch] = Field(min_length=1)
    predictions: list[int] | None
    """The last epoch's class for each test row."""
    seconds: float = Field(ge=0)
    device: str
    precision: str
    environment: dict[str, str]
    """Versions, processor, threads and commit. No user names, host names or paths."""
    finished_at: datetime


class Failure(Record):
    cell: Cell
    message: str
    traceback: str
    repeatable: bool
    """Whether the same run would fail again (a NaN, a bug) or not (a killed worker, a full disk)."""
    failed_at: datetime


class Subject(Record):
    """What a report says about a method, dataset or backbone, so that it needs nothing but the database."""

    kind: Literal["method", "dataset", "backbone"]
    name: str
    description: str
    citation: str
    details: dict[str, JsonValue]
    """A method has `parameters` (name to description); a dataset has `classes`, `language`, `licence`,
    `train_rows` and `test_rows`."""
