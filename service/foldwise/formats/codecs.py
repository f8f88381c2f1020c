"""The formats' code, by media type."""

from foldwise import media
from foldwise.formats import arrow, csv, json, records
from foldwise.formats.codec import Codec

CODECS: dict[str, Codec] = {
    media.JSON: json.CODEC,
    media.CSV: csv.codec(media.CSV, ","),
    media.TSV: csv.codec(media.TSV, "\t"),
    media.JSON_LINES: records.CODEC,
    media.PARQUET: arrow.codec(media.PARQUET),
    media.ARROW: arrow.codec(media.ARROW),
    media.ARROW_FILE: arrow.codec(media.ARROW_FILE),
}
assert CODECS.keys() == media.KINDS.keys()
