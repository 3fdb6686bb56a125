"""What the store takes in and gives back. These models are also the lines of an export."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, field_validator


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError("the date is out of range") from error


def _encodable(text: object) -> object:
    # A file name that is not UTF-8 puts lone surrogates into an error's text, and SQLite refuses them.
    return text.encode(errors="backslashreplace").decode() if isinstance(text, str) else text


Share = Annotated[float, Field(ge=0, le=1)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]
ErrorText = Annotated[str, BeforeValidator(_encodable)]


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )


class Cell(Record):
    """One seed of one experiment, in canonical form, and the run that answers it."""

    run_id: str = Field(min_length=1)
    dataset: str
    backbone: str
    method: str
    variant: str
    noise: str
    rate: Share
    seed: int = Field(ge=0, lt=2**63)

    def describe(self) -> str:
        method = f"{self.method} ({self.variant})" if self.variant else self.method
        noise = f"{self.noise} {self.rate * 100:g}%" if self.rate else f"noise {self.noise}"
        return f"{method} on {self.dataset}, {self.backbone}, {noise}, seed {self.seed}"


class GridCell(Record):
    """A cell as a grid asked for it. Equal cells share one run."""

    cell: Cell
    noise: str
    rate: Share


class Epoch(Record):
    epoch: int = Field(ge=1, lt=2**63)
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
    finished_at: Moment

    @field_validator("curve")
    @classmethod
    def _epochs_rise(cls, curve: list[Epoch]) -> list[Epoch]:
        numbers = [point.epoch for point in curve]
        if numbers != sorted(set(numbers)):
            raise ValueError("each epoch must come once, in order")
        return curve


class Failure(Record):
    cell: Cell
    message: ErrorText
    traceback: ErrorText
    repeatable: bool
    """Whether the same run would fail again (a NaN, a bug) or not (a killed worker, a full disk)."""
    failed_at: Moment


class Subject(Record):
    """What a report says about a method, dataset or backbone, so that it needs nothing but the database."""

    kind: Literal["method", "dataset", "backbone"]
    name: str
    description: str
    citation: str
    details: dict[str, JsonValue]
    """A method has `parameters` (name to description); a dataset has `classes`, `language`, `licence`,
    `train_rows` and `test_rows`."""
