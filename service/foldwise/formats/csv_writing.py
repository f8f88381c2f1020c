"""CSV and tab-separated text out, as a spreadsheet can safely open it."""

import csv
import io
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.formats.codec import Pieces
from foldwise.formats.tables import batches_of, cell_texts
from foldwise.values.columns import is_number, single
from foldwise.values.texts import holds_any

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"


def header_line(names: Iterable[str], separator: str, ending: str = "\n") -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\r\n").writerow(names)
    return (line.getvalue().removesuffix("\r\n") + ending).encode()


def write(table: pa.Table, separator: str, *, guarded: bool = True, has_header: bool = True) -> Pieces:
    """If `guarded`, an apostrophe goes before text that could start a formula."""
    if has_header:
        names = pa.array(table.column_names)
        yield header_line((_inert(names) if guarded else names).to_pylist(), separator)
    rows_per_batch = max((1 << 15) // table.num_columns, 1)  # Arrow sets aside memory for a whole batch per column
    special = b'"\r\n' + separator.encode()
    for batch in batches_of(table, 1 << 18):
        columns = [single(column) for column in batch.columns]
        texts = {at: cell_texts(column) for at, column in enumerate(columns) if not is_number(column)}
        for at, cells in texts.items():
            columns[at] = _inert(cells) if guarded and not pa.types.is_temporal(columns[at].type) else cells
        # Arrow quotes all text or none.
        quoting = "needed" if any(holds_any(cells, special) for cells in texts.values()) else "none"
        options = pyarrow.csv.WriteOptions(
            include_header=False, batch_size=rows_per_batch, delimiter=separator, quoting_style=quoting
        )
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.record_batch(columns, batch.schema.names), sink, options)
        yield memoryview(sink.getvalue())


def _inert(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b"=+-@\t\r\n\xef"):  # the last begins the full-width signs
        return texts
    number = pc.match_substring_regex(texts, r"^-\d+(\.\d+)?$")
    return pc.if_else(number, texts, pc.replace_substring_regex(texts, _FORMULA, r"'\1"))
