"""`python -m foldwise.server.health`: the container's health check. It fails unless the service is ready."""

import sys
from http.client import HTTPConnection

from foldwise.server.settings import Settings

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def is_ready(settings: Settings) -> bool:
    connection = HTTPConnection(_LOOPBACK.get(settings.host, settings.host), settings.port, timeout=2)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


if __name__ == "__main__":
    sys.exit(0 if is_ready(Settings.load({})) else 1)
