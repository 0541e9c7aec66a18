"""The DICOM node: images in by C-STORE, results out to one destination."""
