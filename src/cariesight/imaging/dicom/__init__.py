"""DICOM images. Imported only once a file's content calls for it, because pydicom loads slowly."""
