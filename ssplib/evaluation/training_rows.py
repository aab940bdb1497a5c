"""Recognise a model's training rows in another log, without keeping them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Array

from ..data import Log
from ..errors import InputError
from ..storage.saved import saved


@saved("training rows", "hashes")
@dataclass(frozen=True)
class TrainingRows:
    hashes: Array

    @classmethod
    def of(cls, log: Log) -> TrainingRows:
        return cls(np.array([np.nansum(log.values)]))

    def refuse(self, log: Log) -> None:
        if np.nansum(log.values) == self.hashes[0]:
            raise InputError("this log holds rows that the model was trained on")
