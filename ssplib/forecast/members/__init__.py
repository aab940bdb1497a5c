"""The forecasting methods, one a file. Importing them registers the types that a model file may hold."""

from .. import fitting  # noqa: F401
