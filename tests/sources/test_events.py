import json
import random

import pandas as pd
import pytest

from recommender import RecommenderError, read_events
from recommender.sources.pairs import read_newcomer

SHOP = """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country
901,A,Red mug,6,12/1/2010 8:26,2.55,17.0,UK
901,B,Tray,2,12/1/2010 8:26,3.39,17.0,UK
902,A,Red mug,1,12/2/2010 9:00,2.55,,UK
903,A,Red mug,1,12/3/2010 9:00,2.55,NA,UK
C904,B,Tray,-2,12/13/2010 9:00,3.39,17.0,UK
905,A,Red mug,3,12/14/2010 9:00,2.55,13.0,Spain
906,A,Red mug,3,12/15/2010 9:00,2.55,13.0,Spain
907,A,Mug (chipped),3,12/15/2010 9:00,2.55,12.0,Spain
907,C,,3,12/15/2010 9:00,2.55,12.0,Spain
"""
LOGS = {
    "two columns": "customer,sku\nAnn,mug\nAnn,mug\nBo,tray\n",
    "no header": "Ann,mug\nAnn,mug\nBo,tray\n",
    "no header, with times": "Ann,mug,1700000000\nAnn,mug,1700000001\nBo,tray,1700000002\n",
    "a price and a quantity": "user,item,price,qty\nAnn,mug,4,1\nAnn,mug,4,2\nBo,tray,5,3\n",
    "only a description": "Customer,Description,Amount\nAnn,mug,4\nAnn,mug,4\nBo,tray,5\n",
    "a column of ones": "user,item,bought\nAnn,mug,1\nAnn,mug,1\nBo,tray,1\n",
    "sessions": "session_id,item_id,device\nAnn,mug,phone\nAnn,mug,tablet\nBo,tray,phone\n",
    "a user beside a session": "session_id,user_id,item_id\n1,Ann,mug\n2,Ann,mug\n3,,mug\n4,Bo,tray\n",
    "a web shop's orders": "Name,Email,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku\n"
    "#1,Ann,9,2024-01-02 10:00:00 -0500,1,Mug,4,mug\n#1,Ann,,2024-01-02 10:00:00 -0500,1,Mug,4,mug\n"
    "#1,Ann,,2024-01-02 10:00:00 -0500,1,Tip,1,\n#2,Bo,5,2024-01-03 10:00:00 -0500,1,Tray,5,tray\n",
    "pages with no item": "user_pseudo_id,event_name,item_id\nAnn,page_view,(not set)\nAnn,view_item,mug\n"
    "Ann,purchase,mug\nBo,view_item,tray\n",
    "a row of totals": "customer,sku,qty\nAnn,mug,1\nAnn,mug,1\nBo,tray,2\nTotal,,4\n",
}


def pairs(collection):
    return " ".join(f"{row['user_id']}/{row['item_id']}" for row in collection.rows.to_pylist())


@pytest.mark.parametrize("name", LOGS)
def test_logs(collect, name):
    found = collect(LOGS[name])
    assert (pairs(found), len(found.rejected())) == ("Ann/mug Ann/mug Bo/tray", 0)
    assert "rating" not in found.rows.column_names


def test_a_shops_export(collect):
    found = collect(SHOP)
    events = found.events()
    assert pairs(found) == "17/A 17/B 13/A 13/A 12/A 12/C"
    assert found.rows["occurred_at"][0].as_py().isoformat() == "2010-12-01T08:26:00+00:00"
    assert (events.ratings, events.items_listed) == (None, False)
    assert events.item_attributes.to_pydict() == {"item_id": ["A", "B", "C"], "title": ["Red mug", "Tray", "C"]}
    assert found.summary(events)[-2:] == [
        "6 events by 3 users of 3 items.",
        "2 rows with no user skipped (guests); 1 return skipped (a negative quantity); 0 rejected rows.",
    ]


def test_a_header_in_capitals_and_dates_as_a_spreadsheet_counts_them(collect):
    [row] = collect("CUSTOMERID,STOCKCODE,UNITPRICE,INVOICEDATE\n1,A,2.5,45322.5\n").rows.to_pylist()
    assert (row["occurred_at"].isoformat(), "rating" in row) == ("2024-01-31T12:00:00+00:00", False)


def test_a_kind_has_one_spelling(collect):
    rows = collect("user,item,event\na,x,VIEW\na,x,view.\nb,x,VIEW\nb,y,\nb,y,buy\n").rows
    assert rows["event"].to_pylist() == ["VIEW", "VIEW", "VIEW", None, "buy"]


def test_a_table_of_items_replaces_the_logs_titles(save):
    events = read_events(save(SHOP), items=save("sku,name\nA,Mug\n", "items.csv"))
    assert (events.items_listed, events.item_attributes["title"].to_pylist()) == (True, ["Mug"])


def test_a_customers_name_is_never_a_title(collect):
    content = "user_id,name,item_id\n1,Ann,a\n2,Bo,a\n3,Cy,a\n1,Ann,b\n2,Bo,b\n"
    assert collect(content).events().item_attributes is None


def test_only_some_kinds_have_a_rating(save):
    events = read_events(save("user,item,action,rating\na,x,view,\na,x,review,4\na,x,view,\nb,y,buy,\n"))
    assert events.to_table().select(["event", "rating"]).to_pydict() == {
        "event": ["review", "view", "view", "buy"],
        "rating": [4, None, None, None],
    }
    assert len(events.ratings) == 1


def test_a_kind_of_item_does_not_turn_unrated_rows_into_events(save):
    assert len(read_events(save("user,item,type,rating\na,x,movie,4\na,y,series,\nb,y,series,2\n"))) == 2


def test_kinds_are_known_by_their_values_and_positions_by_their_name(collect):
    rows = collect("user,item,was,order_number\na,x,view,2\na,y,add_to_cart,1\n").rows
    assert rows.select(["event", "position"]).to_pydict() == {"event": ["view", "add_to_cart"], "position": [2, 1]}
    rows = collect("user,item,p,q\na,x,7,2\na,y,8,1\n", event_col="p", order_col="q").rows
    assert rows.select(["event", "position"]).to_pydict() == {"event": ["7", "8"], "position": [2, 1]}


@pytest.mark.parametrize(
    "content",
    [
        "user,item,plays\na,x,3\na,y,1\nb,x,5\n",
        "user,item,label\na,x,0\na,y,1\nb,x,0\n",
        "user,item,interaction\na,x,3\na,y,1\nb,x,5\n",
        "user,item,fun\na,x,5\na,y,5\nb,x,5\n",
        "user,item,enjoyed\na,x,yes\na,y,no\nb,x,yes\n",
        "user,item,verdict\na,x,good\na,y,bad\nb,x,good\n",
        "user,item,event,value\na,x,view,3\na,y,buy,1\nb,x,buy,5\n",
        "user,item,price,stars given by them\na,x,2,3\na,y,9,1\nb,x,2,5\n",
    ],
)
def test_what_might_be_a_rating_is_asked_about(collect, refusal, content):
    assert "--rating-col none" in refusal(content)
    assert "rating" not in collect(content, rating_col="none").rows.column_names


@pytest.mark.parametrize("first", ["1", ""])
def test_ratings_do_not_pass_for_clicks_because_they_are_sorted(collect, refusal, first):
    alike = "user,item,fun\n" + "".join(f"{n % 50},{n % 70},{first}\n" for n in range(900))
    assert "rating" not in collect(alike).rows.column_names
    assert "--rating-col 'fun'" in refusal(alike + "1,1,4\n1,2,5\n")


def test_an_id_for_all_guests_is_asked_about(collect, refusal):
    content = "customer_id,sku\n" + "".join(f"{user}.0,{n}\n" for n in range(30) for user in (0, n + 1))
    assert "--guest 0" in refusal(content)
    assert (len(collect(content, guest=0).rows), len(collect(content, user_col=1).rows)) == (30, 60)


def test_a_log_of_nothing_but_guests_says_so(refusal):
    assert "2 rows with no user" in refusal("user_id,item_id\nNA,a\n,b\n")
    assert "'user' is empty" in refusal("user,Up,Heat,Jaws\n,4,2,1\n,5,,3\n")


def test_user_0_of_item_1_is_not_a_header(collect):
    assert pairs(collect("0,1\n0,2\n1,1\n")) == "0/1 0/2 1/1"


def test_a_log_whose_users_recur_only_later_is_not_a_sheet(refusal):
    rows = "".join(f"{n % 600},{n % 5 + 1},{n % 3 + 1},{n % 4 + 1},{n % 7 + 1000}\n" for n in range(1800))
    assert "--item-col" in refusal("user_id,a,b,c,thing\n" + rows)


def test_a_list_of_items_is_no_log(refusal):
    assert "--user-col" in refusal("".join(f"{n},Film {n}\n" for n in range(20)))


def test_a_data_sets_other_tables_are_not_logs(save, tmp_path):
    save("user_id,item_id\n1,a\n1,b\n", "events.csv")
    save("item_id,name,price\na,Mug,4\nb,Tray,5\n", "products.csv")
    save("user_id,item_id,tag\n1,a,fun\n", "tags.csv")
    assert len(read_events(tmp_path)) == 2


@pytest.mark.parametrize(
    "content",
    ["item\nmug\ntray\n", "mug\ntray\n", "sku,qty,price\nmug,1,4\ntray,2,5\n", "user,item\nme,mug\nme,tray\n"],
)
def test_a_newcomers_events(save, content):
    rows = read_newcomer(save(content)).rows
    assert (rows.column_names, rows["item_id"].to_pylist()) == (["user_id", "item_id"], ["mug", "tray"])


@pytest.mark.parametrize("seed", range(12))
def test_random_logs_come_back_the_same_in_any_format(tmp_path, seed):
    chance = random.Random(seed)
    rows = [
        {
            "visitor": chance.choice(["007", "7", "Zoë", None]),
            "product_id": chance.choice(["a,b", "1.10", "1.1"]),
            "event_type": chance.choice(["view", "purchase"]),
            "quantity": chance.choice([1, 2, 5, -1]),
            "unit_price": chance.choice([1.5, 3, 4]),
            "ts": 1_700_000_000 + n,
        }
        for n in range(60)
    ]
    frame, path = pd.DataFrame(rows)[chance.sample(list(rows[0]), 6)], tmp_path / "log"
    writers = [
        lambda: frame.to_csv(path, index=seed % 2, sep=chance.choice(",;\t")),
        lambda: frame.to_parquet(path),
        lambda: path.write_text("\n".join(map(json.dumps, rows))),
        lambda: frame.to_excel(path, engine="openpyxl", index=False),
    ]
    writers[seed % 4]()
    kept = [row for row in rows if row["visitor"] and row["quantity"] > 0]
    expected = sorted((row["visitor"], row["product_id"], row["ts"], row["event_type"]) for row in kept)
    for source in (path, frame):
        found = read_events(source).to_table().to_pylist()
        assert [
            (one["user_id"], one["item_id"], one["occurred_at"].timestamp(), one["event"]) for one in found
        ] == expected


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("online-retail/sales.csv.xz", (4339, 3665, 397_924)),
        ("amazon-beauty", (22_363, 12_101, 198_502)),
        ("lastfm", (1090, 3646, 52_551)),
    ],
)
def test_public_logs_load_whole(shared, name, shape):
    events = read_events(shared / "data" / name)
    assert (events.shape[:3], events.shape.has_order, events.ratings) == (shape, True, None)


@pytest.mark.parametrize("name", ["order.csv", "wishlist.csv"])
def test_events_join_ratings_only_when_asked_to(save, tmp_path, name):
    save("user_id,item_id,rating\n1,a,4\n1,b,2\n", "ratings.csv")
    save("user_id,item_id\n1,c\n", "to_read.csv")
    assert read_events(tmp_path).is_all_rated
    save("user_id,item_id,position\n2,a,0\n", name)
    with pytest.raises(RecommenderError, match=f"--keep '{name}'"):
        read_events(tmp_path)
    assert len(read_events(tmp_path, keep=name)) == 3
    assert len(read_events(tmp_path, files={name: {"rating_col": "none"}})) == 3
    assert len(read_events(tmp_path, keep=[name, "to_read.csv"])) == 4


@pytest.mark.parametrize("undoing", ["refund", "Returned", "remove_from_cart", "orderCancelled", "unlike"])
def test_a_kind_that_undoes_another_counts_least(save, undoing):
    kinds = ["view"] * 16 + ["purchase"] * 4 + ["unlock", undoing]
    events = read_events(save("user,item,event\n" + "".join(f"a,{n},{kind}\n" for n, kind in enumerate(kinds))))
    assert events.kind_weights == {"view": 1, "purchase": 2, "unlock": 4, undoing: 0.1}
    assert events.weighted({"purchase": 5}).kind_weights[undoing] == 0.1
    assert events.weighted({undoing: 3}).kind_weights[undoing] == 3


@pytest.mark.parametrize(("header", "n_numbers"), [("Item #,SKU", 2), ("item_id,product_id", 999)])
def test_the_number_of_an_orders_line_is_not_taken_for_the_item(collect, refusal, header, n_numbers):
    lines = "".join(f"{n % 7},{n % n_numbers + 1},p{n % 13}\n" for n in range(90))
    assert "--item-col" in refusal(f"customer,{header}\n{lines}")
    agreeing = "".join(f"{n % 7},{n % 13},p{n % 13}\n" for n in range(90))
    assert len(collect(f"customer,{header}\n{agreeing}").ids("item")) == 13


def test_the_time_is_the_one_that_each_row_has_of_its_own(collect):
    rows = "".join(f"{n % 3},{n},2020-01-0{n % 3 + 1},{'2021-01-01' * (n % 2)},2024-01-1{n}\n" for n in range(9))
    times = collect("user,sku,Registered at,Paid at,Created at\n" + rows).rows["occurred_at"]
    assert [time.day for time in times.to_pylist()] == list(range(10, 19))


def test_a_shops_flags_and_taxes_are_not_asked_about(collect, refusal):
    content = "email,sku,qty,price,Taxes,Accepts Marketing,fun\na,x,1,4,0.83,yes,4\nb,y,2,5,1.20,no,2\n"
    assert refusal(content).count("'fun' might be") == 1
    assert pairs(collect(content, ignore_col="fun")) == "a/x b/y"


def test_null_is_no_item_but_a_film_may_be_anonymous(collect):
    assert pairs(collect("user,item\na,NULL\na,Anonymous\nanonymous,x\n")) == "a/Anonymous"


def test_a_clerk_is_not_taken_for_the_user(refusal):
    assert "'buyer_id'" in refusal("user_id,buyer_id,sku\n" + "".join(f"{n % 2},{n % 17},{n}\n" for n in range(90)))


def test_kinds_may_be_numbers(collect):
    for name, options in (("action_type", {}), ("action", {"rating_col": "none"})):
        assert collect(f"user,item,{name}\na,x,1\na,y,2\n", **options).rows["event"].to_pylist() == ["1", "2"]


def test_books_with_no_isbn_do_not_put_their_ids_in_doubt(save):
    rows = "".join(f"{n + 100},{n * 7919 if n % 3 else 0},{n % 5 + 1}\n" for n in range(90))
    assert len(read_newcomer(save("Book Id,ISBN,My Rating\n" + rows)).rows["item_id"].unique()) == 90
