"""A hash of the splits alone."""

from hashlib import sha256


def fingerprint(n_rows: int, marks: list[bytes]) -> str:
    return sha256(b"%d;" % n_rows + b"".join(b"%d;%b" % (len(mark), mark) for mark in marks)).hexdigest()[:32]
