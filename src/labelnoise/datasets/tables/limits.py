"""Limits far above real use, so that a wrong or hostile file is refused before it fills the memory."""

from labelnoise.errors import UserError

MAX_BYTES = 10**9
MAX_ROWS = 5_000_000


def check_size(*, size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES:
        raise UserError(f"it holds more than the limit of {MAX_BYTES:,} bytes, unpacked. Use a part of it.")
    if rows > MAX_ROWS:
        raise UserError(f"it holds more than the limit of {MAX_ROWS:,} rows. Use a part of it.")
