"""A result as DICOM objects for the source's study. Needs the `serve` extra."""
