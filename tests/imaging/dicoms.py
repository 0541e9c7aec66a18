"""DICOM files for tests."""

import io

import jpeg_ls
import numpy as np
from pydicom import Dataset, dcmwrite, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from tests.imaging.pictures import lossless_jpeg, saved

_ENCODERS = {
    uid.JPEGLosslessSV1: lossless_jpeg,
    uid.JPEGLossless: lossless_jpeg,
    uid.JPEGBaseline8Bit: lambda samples, _: saved(samples, "JPEG", quality=100, subsampling=0),
    uid.JPEG2000Lossless: lambda samples, _: saved(samples, "JPEG2000", no_jp2=True),
    uid.JPEGLSLossless: lambda samples, _: bytes(jpeg_ls.encode_array(samples)),
}


def dataset_of(samples, syntax=uid.ExplicitVRLittleEndian, *, bits=None, stream=None, **elements):
    bits = bits or 8 * samples.itemsize
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = uid.DigitalXRayImageStorageForPresentation
    dataset.SOPInstanceUID = "1.2.3.4"
    dataset.Modality = "PX"
    dataset.PatientName = "Example^Erika"
    dataset.PatientID = "P-0042"
    dataset.Rows, dataset.Columns, dataset.SamplesPerPixel = np.atleast_3d(samples).shape
    dataset.PhotometricInterpretation = "MONOCHROME2" if samples.ndim == 2 else "RGB"
    if samples.ndim == 3:
        dataset.PlanarConfiguration = 0
    dataset.BitsAllocated = 8 * samples.itemsize
    dataset.BitsStored = bits
    dataset.HighBit = bits - 1
    dataset.PixelRepresentation = int(samples.dtype.kind == "i")
    order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
    data = samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    dataset.add_new("PixelData", "OB" if samples.itemsize == 1 else "OW", data)
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom", generate_instance_uid=False)
    elif stream or syntax in _ENCODERS:
        dataset.PixelData = encapsulate([stream or _ENCODERS[syntax](samples, bits)])
        dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(elements)
    return dataset


def written(dataset, **options):
    file = io.BytesIO()
    dcmwrite(file, dataset, **(options or {"enforce_file_format": True}))
    return file.getvalue()


def dicom(samples, syntax=uid.ExplicitVRLittleEndian, **options):
    return written(dataset_of(samples, syntax, **options))


def lut(first, entries, bits=16, form="OW"):
    """A Modality or VOI LUT Sequence."""
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries) % 65536, first, bits])
    data = np.array(entries, f"<u{bits // 8}").tobytes() if form == "OW" else list(entries)
    item.add_new("LUTData", form, data)
    return [item]
