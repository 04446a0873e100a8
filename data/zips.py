"""What reading a damaged zip can raise, by each way in which it may be compressed."""

import lzma
import zipfile
import zlib
from compression.zstd import ZstdError

ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, ZstdError, RuntimeError, EOFError, OSError, ValueError)
