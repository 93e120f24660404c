"""A URL, taken apart into what may be shown and what is secret."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeGuard
from urllib.parse import quote, unquote

from recommender.errors import RecommenderError

STANDARD_INPUT = "-"
DATABASES, BUCKETS, WEB = ("postgresql", "sqlite"), ("s3", "gs"), ("https", "http")
_SYNONYMS = {"postgres": "postgresql", "s3a": "s3", "gcs": "gs"}
_SCHEME = re.compile(r"(?:jdbc:)?([a-z][a-z0-9]+)(?:\+\w+)?://", re.IGNORECASE)  # also postgresql+psycopg://
_OPTIONS = re.compile(r"\?(?=[\w.-]+=)")  # any other question mark is part of a glob or a password
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(:\d*)?")
_SECRET_OPTION = re.compile("pass(?!file)|pwd|secret|token|scram_", re.IGNORECASE)


def is_url(argument: object) -> TypeGuard[str]:
    return isinstance(argument, str) and bool(_SCHEME.match(argument))


def meant_as_url(name: str) -> bool:
    """Also one that has lost a slash, as it does in a Path. It would make a folder, with any secret in its name."""
    return bool(re.match(r"\s*(jdbc:)?[a-z][a-z0-9+]+:/", name, re.IGNORECASE))


def refuse_broken_url(path: str) -> None:
    if meant_as_url(path):
        raise RecommenderError("A URL is mistyped. It starts with postgresql://, sqlite:///, s3://, gs:// or https://.")


def is_remote(argument: object) -> bool:
    """Whether an argument names anything but files on this machine."""
    return is_url(argument) or (isinstance(argument, str) and argument == STANDARD_INPUT)


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    path: str
    login: str = field(default="", repr=False)  # user:password, as it was typed
    options: str = field(default="", repr=False)  # what follows the question mark

    @classmethod
    def parse(cls, text: str) -> Self:
        """More forgiving than `urlsplit`, which takes part of a password with a raw / ? or # for the host."""
        text = as_typed(text)
        match = _SCHEME.match(text)
        assert match, "not a URL"
        scheme, rest = _SYNONYMS.get(match[1].lower(), match[1].lower()), text[match.end() :]
        if scheme not in (*DATABASES, *BUCKETS, *WEB):
            raise RecommenderError(
                f"{scheme}:// is not supported. A URL starts with postgresql://, sqlite:///, s3://, gs:// or https://."
            )
        if scheme == "sqlite":
            if not rest.startswith("/") or rest == "/":
                raise RecommenderError("Write sqlite:///relative/path.db, or sqlite:////absolute/path.db.")
            return cls(scheme, "", rest)
        login, rest = _split_login(scheme, rest)
        parts = rest.partition("#")[0].split("?", 1) if scheme in WEB else _OPTIONS.split(rest, 1)
        host, slash, path = parts[0].partition("/")
        url = cls(scheme, host, slash + path, login, "".join(parts[1:]))
        if scheme != "postgresql" and not host:
            raise RecommenderError(f"A URL needs a {'host' if scheme in WEB else 'bucket'} after {scheme}://.")
        if scheme in BUCKETS and url.options:
            raise RecommenderError(
                f"{url} takes no options after a question mark. Set them in the environment, as with AWS_ENDPOINT_URL."
            )
        return url

    def __str__(self) -> str:
        """The URL without its secret. On the web any option could be one, and so could a user's name."""
        if self.scheme != "postgresql":
            return f"{self.scheme}://{self.host}{self.path}"
        user = self.login.partition(":")[0]
        options = "&".join(pair for pair in self.options.split("&") if not _SECRET_OPTION.search(pair.split("=")[0]))
        return f"postgresql://{user}{'@' if user else ''}{self.host}{self.path}{'?' if options else ''}{options}"

    @property
    def user(self) -> str:
        return unquote(self.login.partition(":")[0])

    @property
    def password(self) -> str:
        return unquote(self.login.partition(":")[2])

    @property
    def origin(self) -> str:
        """The URL as far as its host, with the login escaped as a driver needs it."""
        login = quote(self.user, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        return f"{self.scheme}://{login}{'@' if login else ''}{self.host}"

    @property
    def file(self) -> Path:
        """Where a SQLite database is."""
        return Path(self.path[1:]).expanduser()


class Withheld(str):
    """A URL's name, with the secret out of sight: whatever prints or stores it as text gets only the name."""

    typed: str

    @classmethod
    def of(cls, text: str) -> Self:
        name = cls(Url.parse(text))
        name.typed = as_typed(text)
        return name


def as_typed(text: str) -> str:
    return text.typed if isinstance(text, Withheld) else text


def _split_login(scheme: str, rest: str) -> tuple[str, str]:
    authority = re.split("[/?#]", rest)[0]
    host = authority.rpartition("@")[2]
    if scheme == "postgresql":  # a database's name has no @, so the last one before the options ends the login
        end = _OPTIONS.split(rest, 1)[0].rfind("@") if ":" in authority or "@" in authority else -1
        hosts = _OPTIONS.split(rest[end + 1 :], 1)[0].partition("/")[0].split(",")
        is_clear = all(map(_HOST_AND_PORT.fullmatch, hosts))
    else:
        end = authority.rfind("@")
        is_clear = bool(_HOST_AND_PORT.fullmatch(host)) and (scheme in WEB or ":" not in host)
    if not is_clear and (end := rest.find("@", end + 1)) < 0:
        raise RecommenderError(f"The {scheme}:// URL has neither a host nor USER:PASSWORD@HOST after its slashes.")
    return rest[: max(end, 0)], rest[end + 1 :]


def without_secrets(text: str) -> str:
    """A message with the secret taken out of every URL in it, even one that lost a slash by passing for a path."""

    def shown(match: re.Match[str]) -> str:
        try:
            return str(Url.parse(match[0]))
        except RecommenderError:
            return re.sub(r"(?<=://).*@|\?.*", "", match[0])

    text = re.sub(r"(?i)\b([a-z][a-z0-9+]+:/)(?=[^/\s]\S*[@?])", r"\1/", text)
    return re.sub(_SCHEME.pattern + r"""\S*[^\s'"\],.:;)]""", shown, text, flags=re.IGNORECASE)
