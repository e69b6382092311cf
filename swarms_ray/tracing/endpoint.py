"""An OTLP/HTTP endpoint, set up by OpenTelemetry's standard environment variables."""

import gzip
import math
import os
from urllib.parse import urlsplit

import requests
from opentelemetry.util.re import parse_env_headers
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from swarms_ray.errors import ConfigError

# Few and short, since the last spans are sent while the program waits to exit.
_RETRIES = Retry(
    total=2,
    read=0,
    backoff_factor=0.25,
    status_forcelist=(429, 502, 503, 504),
    allowed_methods=None,
    respect_retry_after_header=False,
    raise_on_status=False,
)


class Endpoint:
    def __init__(self, url: str) -> None:
        if not _setting("PROTOCOL", "http/protobuf").startswith("http/"):
            raise ConfigError(
                "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf. For gRPC, give a provider to "
                "swarms_ray.tracing.use_provider."
            )
        self._url = _checked_url(url)
        self._seconds = _timeout_seconds()
        self._compresses = _setting("COMPRESSION") == "gzip"
        self._authority = _setting("CERTIFICATE")
        self._session = session = requests.Session()
        session.mount(self._url, HTTPAdapter(max_retries=_RETRIES))
        session.headers.update(parse_env_headers(_setting("HEADERS"), liberal=True))
        session.headers["Content-Type"] = "application/x-protobuf"
        if self._compresses:
            session.headers["Content-Encoding"] = "gzip"
        if certificate := _setting("CLIENT_CERTIFICATE"):
            session.cert = (certificate, key) if (key := _setting("CLIENT_KEY")) else certificate

    def send(self, body: bytes) -> str | None:
        """What went wrong, if anything. The URL and headers may hold secrets, so it omits them."""
        try:
            response = self._session.post(
                self._url,
                gzip.compress(body, 1) if self._compresses else body,
                timeout=self._seconds,
                verify=self._authority or True,
                allow_redirects=False,
            )
        except (OSError, ValueError) as error:
            return f"it could not be reached ({type(error).__name__})"
        return None if response.status_code < 300 else f"it answered {response.status_code}"


def _setting(name: str, default: str = "") -> str:
    for_traces = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
    return (for_traces or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}") or default).strip()


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname:
            return url.strip()
    except ValueError:
        pass
    raise ConfigError("The collector's endpoint must look like http://localhost:4318.")


def _timeout_seconds() -> float:
    """In seconds, as OpenTelemetry's own exporters for Python read it."""
    try:
        if 0 < (seconds := float(_setting("TIMEOUT", "10"))) < math.inf:
            return seconds
    except ValueError:
        pass
    raise ConfigError("OTEL_EXPORTER_OTLP_TIMEOUT must be a number of seconds above 0.")
