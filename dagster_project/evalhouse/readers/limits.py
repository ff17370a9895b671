"""How far a compressed file may grow, so that a few kilobytes cannot take the night."""

from evalhouse.core.errors import BadRecordError

ALWAYS_UNPACKED_BYTES = 128 << 20

# Deflate looks back 32 kB, and so packs traces 5 to 100 times. Zstandard and Parquet also find a
# prompt that is repeated far apart.
DEFLATE_EXPANSION = 250
MAX_EXPANSION = 1000


def check_expansion(unpacked: int, packed: int, most: int = MAX_EXPANSION) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, most * packed):
        raise BadRecordError(
            f"The file unpacks to more than {ALWAYS_UNPACKED_BYTES >> 20} MB, and to over "
            f"{most:,} times its size. If it is real data, give it uncompressed."
        )
