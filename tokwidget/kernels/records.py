"""Find whole rows in CSV text, and the faults that a lenient parser would misread."""

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, u

SOUND, BAD_QUOTE, RAGGED = 0, 1, 2
_QUOTE, _SPACE, _LF, _CR = b'" \n\r'


@helper
def _is_blank(text: Bytes, start: int, end: int) -> bool:
    while start < end and text[u(start)] == _SPACE:
        start += 1
    return start == end


@helper
def _is_whole_rows(text: Bytes, start: int, end: int, sep: int, fields: int) -> bool:
    """Whether each line would be a row by itself, if quotes meant nothing."""
    found = 1
    for i in range(start, end):
        if text[u(i)] == _LF:
            if found != fields:
                return False
            found = 1
        found += text[u(i)] == sep
    return found == fields


@kernel
def scan_records(
    text: Bytes, sep: int, is_spaced: bool, fields: int, enough: int
) -> tuple[int, int, int, int, int]:
    """Scan rows of `fields` fields (0: as many as the first has) until they fill `enough` bytes.

    With `is_spaced`, spaces may stand before a field's opening quote.

    Returns where the sound rows end, `fields`, the next row's fault, that row's fields, and a
    lead: the rows of several lines that a stray quote seems to have merged, less the other ones.
    """
    size = len(text)
    end = 0
    found = 1
    i = breaks = long_rows = merged = 0
    while i < size and end < enough:
        while is_spaced and i + 1 < size and text[u(i)] == _SPACE:
            i += 1
        if text[u(i)] == _QUOTE:
            # A doubled quote closes the field and at once opens it again.
            while i < size and text[u(i)] == _QUOTE:
                i += 1
                while i < size and text[u(i)] != _QUOTE:
                    breaks += text[u(i)] == _LF
                    i += 1
                i += 1
        else:
            while i < size and text[u(i)] != sep and text[u(i)] != _LF and text[u(i)] != _CR:
                i += 1
        if i >= size:
            break
        if text[u(i)] == sep:
            found += 1
        elif text[u(i)] == _LF or text[u(i)] == _CR:
            if found > 1 or not _is_blank(text, end, i):
                if fields == 0:
                    fields = found
                if found != fields:
                    return end, fields, RAGGED, found, 0
            if breaks and fields > 1:
                long_rows += 1
                merged += _is_whole_rows(text, end, i, sep, fields)
            end, found, breaks = i + 1, 1, 0
        else:
            return end, fields, BAD_QUOTE, found, 0
        i += 1
    return end, fields, SOUND, found, 2 * merged - long_rows
