import base64
import glob
import os
import random
from pathlib import Path

import pytest
from loopback_servers import S3_KEY, S3_SECRET

from recommender.errors import RecommenderError
from recommender.sources.remote.arguments import Request
from recommender.sources.remote.fetching import fetch
from recommender.sources.remote.objects import Objects

FILES = ["logs/a.csv", "logs/b.csv", "logs/2024/c.json", "logs/README.md", "logs/.hidden.csv", "logs-old/d.csv"]
SELECTIONS = {
    "logs/a.csv": ["logs/a.csv"],
    "logs/": ["logs/2024/c.json", "logs/a.csv", "logs/b.csv"],
    "logs": ["logs/2024/c.json", "logs/a.csv", "logs/b.csv"],
    "logs/*.csv": ["logs/a.csv", "logs/b.csv"],
    "logs/[a].csv": ["logs/a.csv"],
    "**/*.csv": ["logs-old/d.csv", "logs/a.csv", "logs/b.csv"],
    "logs/20*": ["logs/2024/c.json"],
}


@pytest.fixture
def contents(tmp_path):
    """What a URL gives, by the name that messages would use."""

    def of(url, keep=True):
        fetched = fetch([Request(url)], tmp_path / "scratch", tmp_path, keep)
        matches = map(Path, glob.glob(fetched.local(Request(url)), recursive=True))  # noqa: PTH207
        files = [file for match in matches for file in [match, *match.rglob("*")] if file.is_file()]
        return {fetched.named(str(file)): file.read_bytes() for file in files}

    return of


def put(web, name, content, modified=1_000_000):
    (web.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (web.folder / name).write_text(content)
    os.utime(web.folder / name, (modified, modified))


@pytest.mark.parametrize("kind", ["bucket", "gs_bucket", "web"])
def test_a_url_names_a_file_a_folder_or_a_glob(kind, request, contents):
    place = request.getfixturevalue(kind)
    for name in FILES:
        put(place, name, name) if kind == "web" else place.put(name, name)
    for selection, names in SELECTIONS.items():
        assert contents(f"{place.url}/{selection}") == {f"{place.url}/{name}": name.encode() for name in names}
    for selection in ("absent.csv", "logs/*.tsv", "absent/"):
        with pytest.raises(RecommenderError, match=place.url):
            contents(f"{place.url}/{selection}")


@pytest.mark.parametrize("kind", ["bucket", "gs_bucket"])
def test_only_new_and_changed_objects_are_fetched_and_removed_ones_go(kind, request, contents, monkeypatch):
    bucket, fetched, download = request.getfixturevalue(kind), [], Objects.download
    monkeypatch.setattr(Objects, "download", lambda *given: fetched.append(given[1].path) or download(*given))
    for name in "abc":
        bucket.put(f"{name}.csv", "old")
    contents(bucket.url)
    fetched.clear()
    bucket.put("b.csv", "new")
    bucket.system.rm_file(f"{bucket.name}/c.csv")
    assert contents(bucket.url) == {f"{bucket.url}/a.csv": b"old", f"{bucket.url}/b.csv": b"new"}
    assert fetched == ["/b.csv"]


def test_an_object_that_is_replaced_while_it_is_fetched_is_fetched_again(bucket, tmp_path, no_pauses):
    from recommender.sources.remote.urls import Url

    bucket.put("a.csv", "old")
    objects = Objects(Url.parse(f"{bucket.url}/a.csv"))
    get_file = objects.system.get_file
    objects.system.get_file = lambda *given: (get_file(*given), bucket.put("a.csv", "new"))
    objects.download(objects.found[0], tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == "new"


def test_a_copy_is_dated_as_its_object_and_replaced_if_it_is_damaged(web, contents, tmp_path):
    put(web, "a.csv", "content")
    contents(f"{web.url}/a.csv")
    (copy,) = (tmp_path / ".fetched").rglob("a.csv")
    assert copy.stat().st_mtime == 1_000_000
    copy.write_text("cont")
    assert contents(f"{web.url}/a.csv") == {f"{web.url}/a.csv": b"content"}


def test_no_copy_stays_once_copies_may_not_be_kept(web, contents, tmp_path):
    put(web, "a.csv", "content")
    contents(f"{web.url}/a.csv")
    assert contents(f"{web.url}/a.csv", keep=False) == {f"{web.url}/a.csv": b"content"}
    assert not (tmp_path / ".fetched").exists()


def test_signing_a_url_again_fetches_nothing_but_another_query_does(web, contents):
    put(web, "a.csv", "content")
    for query in ("id=1&X-Amz-Signature=a%2Fb", "id=1&X-Amz-Signature=c", "id=2&X-Amz-Signature=c"):
        contents(f"{web.url}/a.csv?{query}")
    fetched = [path for method, path in web.requests if method == "GET"]
    assert fetched == ["/a.csv?id=1&X-Amz-Signature=a%2Fb", "/a.csv?id=2&X-Amz-Signature=c"]


def test_a_file_that_changes_twice_in_a_second_is_not_taken_for_unchanged(web, contents):
    for content in ("one", "two"):
        put(web, "a.csv", content, modified=4_000_000_000)
        assert contents(f"{web.url}/a.csv") == {f"{web.url}/a.csv": content.encode()}


def test_a_real_presigned_url_and_keys_in_the_url(bucket, contents, monkeypatch, no_pauses):
    bucket.put("my ratings.csv", "content")
    signed = bucket.system.url(f"{bucket.name}/my ratings.csv")
    assert contents(signed) == {signed.partition("?")[0]: b"content"}
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert list(contents(f"s3://{S3_KEY}:{S3_SECRET}@{bucket.name}/")) == [f"{bucket.url}/my ratings.csv"]
    for url in (signed.replace("Signature=", "Signature=SECRET"), f"s3://{S3_KEY}:SECRET@{bucket.name}/"):
        with pytest.raises(RecommenderError, match=r"403|signature") as refusal:
            contents(url)
        assert "SECRET" not in str(refusal.value)


def test_a_login_in_a_web_address_is_sent(web, contents):
    put(web, "logs/a.csv", "content")
    expected = "Basic " + base64.b64encode(b"ann:p@ss").decode()
    web.answer = lambda request: request.headers["Authorization"] != expected and not request.send_error(401)
    assert list(contents(web.url.replace("//", "//ann:p@ss@") + "/logs/")) == [f"{web.url}/logs/a.csv"]
    with pytest.raises(RecommenderError, match="answered 401"):
        contents(f"{web.url}/logs/")


@pytest.mark.parametrize("kind", ["bucket", "web"])
def test_a_dropped_download_is_retried_and_never_kept(kind, request, flaky_link, no_pauses, contents, monkeypatch):
    place, content = request.getfixturevalue(kind), random.Random(0).randbytes(150_000).hex()
    if kind == "web":
        put(place, "a.csv", content)
        link = flaky_link(place.server_port, after=100_000, drops=99)
        url = f"http://127.0.0.1:{link.port}/a.csv"
    else:
        place.put("a.csv", content)
        link = flaky_link(int(place.environment["AWS_ENDPOINT_URL"].rpartition(":")[2]), after=100_000, drops=99)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{link.port}")
        url = f"{place.url}/a.csv"
    with pytest.raises(RecommenderError, match=url):
        contents(url)
    link.drops = 2
    assert contents(url) == {url: content.encode()}


def test_a_folder_that_cannot_be_listed_is_not_passed_over(web, contents, no_pauses):
    for name in FILES:
        put(web, name, name)
    web.answer = lambda request: request.path == "/logs/2024/" and not request.send_error(503)
    with pytest.raises(RecommenderError, match="answered 503"):
        contents(f"{web.url}/logs/")


def test_an_objects_name_cannot_lead_out_of_the_copies(web, contents, tmp_path):
    put(web, "a.csv", "content")
    url = f"{web.url}/../../{'x' * 300}/../a.csv"
    assert contents(url) == {url: b"content"}
    assert [file.relative_to(tmp_path).parts[0] for file in sorted(tmp_path.rglob("a.csv"))] == [".fetched", "site"]
