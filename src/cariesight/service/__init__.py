"""The HTTP API, the web page and the DICOM node."""
