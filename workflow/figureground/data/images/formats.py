"""Tells which files may be images, and in which format. Listing a folder needs nothing else."""

import mimetypes
import re
from functools import cache
from pathlib import Path
from typing import BinaryIO

#: The formats that are read, by their first bytes. Most names are Pillow's.
SIGNATURES = {
    "DICOM": rb".{128}DICM",  # first, as its preamble may be a TIFF header
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(?:....){0,8}avi[fs]",
    "HEIF": rb"....ftyp(?:hei[cxms]|hev[cx]|mif1|msf1)",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{13}\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "PPM": rb"P[1-6f]\s+(?:#[^\n]*\n\s*)*+\d+\s+\d",
}
#: An `<svg>` element, after any declarations, comments and document type.
SVG_ROOT = rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?svg[\s>/]"

RAW_SUFFIXES = frozenset(
    {
        *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc"),
        *(".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl"),
        *(".sr2", ".srf", ".srw", ".x3f"),
    }
)
#: The extensions of image files, whether or not their format is read.
SUFFIXES = RAW_SUFFIXES | {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".heic", ".heif", ".hif", ".gif"),
    *(".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".svg", ".dcm", ".dicom"),
    *(".jxl", ".jp2", ".j2k", ".jxr", ".psd", ".xcf", ".tga", ".ico", ".exr", ".hdr", ".qoi"),
    *(".eps", ".ai", ".emf", ".wmf", ".svgz", ".xbm", ".xpm", ".nii", ".nrrd", ".mha", ".fits"),
}
#: Binary files that often lie among images, beyond the types that Python knows.
OTHER_SUFFIXES = frozenset(
    {
        *(".xlsx", ".docx", ".pptx", ".ods", ".odt", ".numbers", ".pages", ".lnk", ".ini", ".db"),
        *(".npy", ".npz", ".mat", ".pkl", ".pickle", ".parquet", ".arrow", ".feather", ".sqlite"),
        *(".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".data", ".pb", ".tflite", ".keras"),
        *(".cache", ".tfrecord", ".hdf5", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"),
        *(".ttf", ".otf", ".ttc", ".woff", ".woff2", ".mkv", ".m4v", ".m4a", ".flac", ".ogg"),
    }
)
#: How much of a file's beginning tells its format.
HEAD = 1024
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")


def format_of(file: BinaryIO) -> str | None:
    """A key of `SIGNATURES`, or "SVG", going by content. None for a format that is not read."""
    file.seek(0)
    head = file.read(HEAD)
    for name, signature in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    if _as_ascii(head).startswith(b"<"):  # a licence may stand before the first element
        return "SVG" if re.match(SVG_ROOT, _as_ascii(head + file.read(2**22)), re.DOTALL) else None
    return None


def _as_ascii(content: bytes) -> bytes:
    """Markup in UTF-8 or UTF-16, without its byte order mark and leading white space."""
    return content.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def may_be_image(path: Path) -> bool:
    """Whether a file must be either read or reported as unreadable, and never passed over.

    That is a file with the extension or the content of an image, and any binary file of an
    unknown type, as microscopes and scanners have more formats than can be listed.
    """
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return True
    if path.name.upper() == "DICOMDIR" or not path.is_file():  # the index of a DICOM disc
        return False
    try:
        with path.open("rb") as file:
            head = file.read(HEAD)
            if format_of(file):
                return True
    except OSError:
        return suffix not in _other_suffixes()
    is_binary = b"\0" in head and not head.startswith(_BYTE_ORDER_MARKS)
    return is_binary and suffix not in _other_suffixes()


@cache
def _other_suffixes() -> frozenset[str]:
    """Python's own table of types is used, as a machine's tables would differ."""
    types = mimetypes.MimeTypes().types_map[True]
    return OTHER_SUFFIXES | {suffix for suffix in types if not types[suffix].startswith("image/")}
