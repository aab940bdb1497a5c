"""What fitting leaves. A model needs no scikit-learn, whose import would be most of a command's time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from .data import Encoding, Requests, Schema
from .evaluation.training_rows import TrainingRows
from .forecast.protocol import Forecast

Asked = TypeVar("Asked", bound=Requests)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """The part that both jobs share.

    Attributes:
        schema: how to read a table, and the names of the items.
        encoding: how its columns become features.
        forecast: the fitted forecaster; None for the reduction as published.
        training_rows: recognises the rows that the model may not be judged on.
    """

    schema: Schema
    encoding: Encoding
    forecast: Forecast | None
    training_rows: TrainingRows

    def encode(self, requests: Asked) -> Asked:
        """Rows that were read under the model's schema, with their features."""
        if requests.encoding is not self.encoding:
            self.encoding.context.note_unseen_levels(requests.context)
        return requests.encoded(self.encoding)
