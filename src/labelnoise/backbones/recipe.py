"""How a backbone is trained, whatever the method."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Precision = Literal["auto", "fp32", "bf16", "fp16"]


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(ge=1, strict=True)
    lr: float = Field(gt=0, strict=True)
    batch_size: int = Field(ge=1, strict=True)
    optimizer: Literal["adam", "sgd", "momentum", "adagrad", "rmsprop"] = "adam"
    max_length: int = Field(default=256, ge=4, description="tokens of each text that the model sees")
    precision: Precision = "fp32"
    validation: float = Field(default=0.1, ge=0, lt=1, description="share of the training rows that is held out")
