"""Recognise files that users give by mistake where a graph, a scene file or a table is needed."""

import re

from programs.errors import InputError

HEAD_BYTES = 2048

_PICTURE = "give a file that lists nodes and edges, or records, such as JSON, GraphML or CSV"
_UNPACK = "unpack it, and give one of the files in it"
_SAVE_AS_CSV = "save the sheet as CSV UTF-8, and give that file"
_EXPORT = "export its content as JSON, GraphML or CSV, and give that file"
# Each file type's signature, its name, and advice for the user. The first match is used.
_KINDS = (
    (rb"PK\x03\x04.*xl/", "an Excel workbook", _SAVE_AS_CSV),
    (rb"PK\x03\x04.*opendocument\.spreadsheet", "an OpenDocument spreadsheet", _SAVE_AS_CSV),
    (rb"PK\x03\x04.*word/", "a Word document", _EXPORT),
    (rb"PK\x03\x04.{26}[^\0]*\.npy", "an archive of NumPy arrays", _EXPORT),
    (rb"PK(\x03\x04|\x05\x06)", "a ZIP archive", _UNPACK),
    (rb".{257}ustar(\x0000|  \x00)", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb"\x89PNG\r\n", "a PNG picture", _PICTURE),
    (rb"\xff\xd8\xff", "a JPEG picture", _PICTURE),
    (rb"GIF8[79]a.{0,16}[\0\x80-\xff]", "a GIF picture", _PICTURE),
    (rb"RIFF.{4}WEBP", "a WebP picture", _PICTURE),
    (rb"II\*\0|MM\0\*", "a TIFF picture", _PICTURE),
    (rb"BM.{4}\0{4}", "a BMP picture", _PICTURE),
    (rb"\0.{3}ftyp(avif|hei[cx]|mif1)", "an AVIF or HEIC picture", _PICTURE),
    (rb"(<\?xml[^>]*>\s*)?(<![^>]*>\s*)*<svg[\s>]", "an SVG drawing", _PICTURE),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb"\xd0\xcf\x11\xe0", "a Microsoft Office document", _EXPORT),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", _EXPORT),
    (rb"PAR1\x15", "a Parquet table", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\x80[\x02-\x05][^\0]", "a Python pickle, which is not safe to open", _EXPORT),
)


def refuse_other_kinds(head: bytes) -> None:
    """Raise an `InputError` that names the file type, if the first `HEAD_BYTES` show an unsupported one."""
    for start, kind, remedy in _KINDS:
        if re.match(start, head, re.DOTALL):
            raise InputError(f"is {kind}; {remedy}")
