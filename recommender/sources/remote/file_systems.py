"""Buckets and web servers, through fsspec."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recommender.errors import RecommenderError
from recommender.sources.remote.drivers import driver, failure
from recommender.sources.remote.retrying import Interrupted
from recommender.sources.remote.urls import Url

_UNCACHED = {"skip_instance_cache": True, "use_listings_cache": False}  # a long-lived process must see new objects
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_NO_S3_CREDENTIALS = (
    "there are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; "
    "for a public bucket, set FSSPEC_S3_ANON=true"
)


class Missing(RecommenderError):
    """The server answered, and has no such thing."""


def file_system(url: Url) -> Any:
    """Credentials that are not in the URL come from each library's usual variables and files."""
    if url.scheme == "s3":
        login = {"key": url.user, "secret": url.password} if url.login else {}
        s3fs = driver("s3")
        # Each of three layers would otherwise retry the one below it, and a wrong address would take minutes to fail.
        system = s3fs.S3FileSystem(config_kwargs={"retries": {"max_attempts": 1}}, **login, **_UNCACHED)
        system.retries = 1
        return system
    if url.scheme == "gs":
        gcsfs = driver("gs")
        with explained(url):
            return gcsfs.GCSFileSystem(**_UNCACHED)
    from aiohttp import ClientTimeout
    from fsspec.implementations.http import HTTPFileSystem

    client = {"trust_env": True, "timeout": ClientTimeout(sock_connect=20, sock_read=300)}
    headers = {"Accept-Encoding": "identity"}  # so that a cut download is shorter than the size that was promised
    # A signature covers the URL's exact spelling, so it is sent as it was typed.
    return HTTPFileSystem(simple_links=False, encoded=True, client_kwargs=client, headers=headers, **_UNCACHED)


@contextmanager
def explained(name: object) -> Iterator[None]:
    """Around calls to a file system, each of which has errors of its own, and quotes signed URLs in them."""
    try:
        yield
    except RecommenderError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise _translated(name, error) from None


def _translated(name: object, error: BaseException) -> RecommenderError:
    if isinstance(error, FileNotFoundError) and type(error.__cause__).__module__.startswith(("aiohttp", "asyncio")):
        error = error.__cause__ or error  # to fsspec, whatever goes wrong on the web is a missing file
    status = getattr(error, "status", None) or getattr(error, "code", None)
    if isinstance(error, FileNotFoundError) or status == 404:
        return Missing(f"There is nothing at {name}.")
    if isinstance(status, int):
        reason = f"the server answered {status} {getattr(error, 'message', '')}".strip()
        return (Interrupted if status in _PASSING_STATUSES else RecommenderError)(failure(name, reason))
    if type(error).__name__ == "NoCredentialsError":
        return RecommenderError(failure(name, _NO_S3_CREDENTIALS))
    is_final = isinstance(error, PermissionError | ValueError)  # a certificate that is not trusted is a ValueError
    return (RecommenderError if is_final else Interrupted)(failure(name, str(error) or type(error).__name__))
