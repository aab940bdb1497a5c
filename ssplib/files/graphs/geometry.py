"""A table's column of lines, as well-known text."""

import struct
from contextlib import suppress
from typing import Any

from ...graphs.lines import WKT_LINE

LINE, MANY_LINES = 2, 5


def as_wkt(cell: Any) -> str | None:
    """A line given as text, as well-known binary (GeoParquet; in hex, PostGIS) or as GeoArrow's points."""
    if isinstance(cell, str) and WKT_LINE.fullmatch(cell):
        return cell
    with suppress(ValueError, TypeError, LookupError, struct.error):
        if isinstance(cell, list):
            points = [(point["x"], point["y"]) if isinstance(point, dict) else point[:2] for point in cell]
        else:
            points = _wkb_points(bytes.fromhex(cell.removeprefix("\\x")) if isinstance(cell, str) else cell)
        if len(points) > 1:
            return f"LINESTRING ({', '.join(f'{float(x)} {float(y)}' for x, y in points)})"
    return None


def _wkb_points(data: bytes, is_part: bool = False) -> list[Any]:
    """ISO's dialect counts further axes in thousands of the type, and PostGIS's in its top bits."""
    order = "><"[data[0]]
    (code,) = struct.unpack_from(order + "I", data, 1)
    has_z, has_m, has_srid = (code >> bit & 1 for bit in (31, 30, 29))
    axes, kind = divmod(code & 0xFFFF, 1000)
    (count,) = struct.unpack_from(order + "I", data, 5 + 4 * has_srid)
    body = data[9 + 4 * has_srid :]
    if kind == MANY_LINES and count == 1 and not is_part:
        return _wkb_points(body, is_part=True)
    width = (2, 3, 3, 4)[axes] + has_z + has_m
    return [point[:2] for point in struct.iter_unpack(f"{order}{width}d", body)] if kind == LINE else []
