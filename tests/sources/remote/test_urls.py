import copy
import json
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recommender.flows.cli.main import main

import recommender
from recommender.errors import RecommenderError
from recommender.pipeline.config import load_settings
from recommender.sources.remote.arguments import Request, requests_for
from recommender.sources.remote.fetching import fetch
from recommender.sources.remote.urls import Url, Withheld, without_secrets


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("postgres://ann:SECRET@db:5432/shop?sslmode=require", "postgresql://ann@db:5432/shop?sslmode=require"),
        ("postgresql+psycopg://db/shop?user=ann@corp&password=SECRET", "postgresql://db/shop?user=ann@corp"),
        ("jdbc:postgresql://db:5432/shop?sslpassword=SE@CRET&passfile=/p", "postgresql://db:5432/shop?passfile=/p"),
        ("postgresql://ann:SE?C=RET@db/shop", "postgresql://ann@db/shop"),
        ("postgresql://ann@corp:SECRET@a:1,[::1]:2/shop", "postgresql://ann@corp@a:1,[::1]:2/shop"),
        ("postgresql:///shop?host=/run/postgresql", "postgresql:///shop?host=/run/postgresql"),
        ("s3://KEY:SE/CRET@logs/day-?/ann@corp.csv", "s3://logs/day-?/ann@corp.csv"),
        ("s3://KEY:1/SECRET@logs/a.csv", "s3://logs/a.csv"),
        ("https://SECRET@host/a.csv", "https://host/a.csv"),
        ("https://ann:SE/CRET@host/a.csv", "https://host/a.csv"),
        ("https://host:8443/@ann/a.csv?X-Amz-Signature=SECRET#top", "https://host:8443/@ann/a.csv"),
        ("https://host/a.csv?SECRET", "https://host/a.csv"),
        ("sqlite:///data/shop.db", "sqlite:///data/shop.db"),
    ],
)
def test_a_url_is_shown_without_its_secret(typed, shown):
    assert str(Url.parse(typed)) == shown == str(Url.parse(shown))
    assert without_secrets(f"Unknown option '{typed}'.") == f"Unknown option '{shown}'."
    assert "CRET" not in repr(Url.parse(typed))


@pytest.mark.parametrize("typed", ["postgresql://ann:SECRET@db/shop", "https://host/a.csv?token=SECRET"])
@pytest.mark.parametrize("option", ["--config", "--out", "--user-col", "--layout"])
def test_a_url_given_to_the_wrong_option_is_not_quoted_with_its_secret(tmp_path, capsys, typed, option):
    (tmp_path / "ratings.csv").write_text("user,item,rating\nAnn,Up,4\n")
    with suppress(SystemExit):
        main(["preview", str(tmp_path / "ratings.csv"), option, typed])
    assert "Error" in (error := capsys.readouterr().err)
    assert "SECRET" not in error


@given(st.text("aZ09@/?#:&[]!$ é", min_size=1), st.booleans())
def test_a_password_may_be_typed_raw_or_escaped(password, is_escaped):
    url = Url.parse(f"postgresql://ann:{quote(password, safe='') if is_escaped else password}@db/shop?sslmode=require")
    assert (url.password, str(url)) == (password, "postgresql://ann@db/shop?sslmode=require")


@pytest.mark.parametrize(
    "typed", ["mysql://ann:SECRET@db/shop", "s3://logs/a.csv?secret=SECRET", "postgresql://ann:SECRET/x", "sqlite://x"]
)
def test_a_refusal_does_not_quote_the_secret(typed):
    with pytest.raises(RecommenderError) as refusal:
        Url.parse(typed)
    assert "SECRET" not in str(refusal.value)


def test_web_addresses_that_differ_only_in_their_secret_are_two_sources():
    typed = ["https://host/export?id=1", "https://host/export?id=2"]
    names = list(map(Withheld.of, typed))
    assert json.dumps(names) == repr(names).replace("'", '"') == '["https://host/export", "https://host/export"]'
    assert [request.argument for request in requests_for(copy.deepcopy(names)).sources] == typed


def test_attributes_come_from_the_sources_database_unless_another_is_named():
    requests = requests_for(["sqlite:///a"], users="sqlite:///b", query="q", items_query="i", users_query="u")
    assert [one[:2] for one in requests.but_exclusions[:3]] == [
        ("sqlite:///a", "q"),
        ("sqlite:///a", "i"),
        ("sqlite:///b", "u"),
    ]


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        (["postgresql://ann:SECRET@db/shop"], {}, "ann@db/shop is a database.*--query"),
        (["a.csv"], {"query": "select 1"}, "--query needs a database"),
        (["a.csv"], {"items": "sqlite:///a"}, "--items-query"),
        (["a.csv"], {"users_query": "select 1"}, "--users URL"),
        (["a.csv"], {"test": "sqlite:///a"}, "not a database"),
        (["-"], {"items": "-"}, "only once"),
    ],
)
def test_a_database_and_its_query_come_together(sources, options, message):
    with pytest.raises(RecommenderError, match=message):
        requests_for(sources, **options)


@pytest.mark.parametrize(
    ("extra", "module"), [("postgresql", "adbc_driver_postgresql.dbapi"), ("s3", "s3fs"), ("gs", "gcsfs.core")]
)
def test_a_missing_driver_gets_the_install_command(extra, module, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RecommenderError, match=rf"pip install '\.\[{extra}\]'"):
        fetch([Request(f"{extra}://127.0.0.1/a", "select 1")], tmp_path)


@pytest.mark.parametrize(
    "settings",
    [{"warehouse": Path("s3://key:SECRET@lake/runs")}, {"export": ["postgresql:/app:SECRET@127.0.0.1/shop"]}],
)
def test_a_url_is_never_made_a_folder(tmp_path, monkeypatch, settings):
    monkeypatch.chdir(tmp_path)
    Path("ratings.csv").write_text("user_id,item_id,rating\nAnn,Up,4\nBo,Up,2\n")
    with pytest.raises(RecommenderError, match=r"use --export|URL is mistyped") as refusal:
        recommender.run("ratings.csv", **settings)
    assert "SECRET" not in str(refusal.value)
    assert not [path for path in tmp_path.rglob("*") if "SECRET" in path.name]


@pytest.mark.parametrize("typed", ["postgresql://ann:SECRET@db/shop", "https://host/a.csv?token=SECRET"])
@pytest.mark.parametrize("setting", ["top", "encoding"])
def test_a_url_given_to_the_wrong_setting_in_python_is_not_quoted_with_its_secret(typed, setting):
    given = {"top": typed} if setting == "top" else {"reading": {setting: typed}}
    with pytest.raises(RecommenderError, match=setting) as refusal:
        load_settings(None, {"sources": ["ratings.csv"], **given})
    assert "SECRET" not in str(refusal.value)
