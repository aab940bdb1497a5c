"""Opening the model files of earlier formats, one module a format."""
