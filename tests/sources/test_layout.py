import numpy as np
import pandas as pd
import pytest

THREE = "Ann/Up=4 Ann/Heat=2 Bo/Up=5"
NUMBERED = "1/10=4 1/20=2 2/10=5"

LONG = {
    "an unknown name that alone fits": "user,meal,stars\nAnn,Up,4\nAnn,Heat,2\nBo,Up,5\n",
    "a name for the user": "id,Name,Film,Rating (1-5)\n1,Ann,Up,4\n2,Ann,Heat,2\n3,Bo,Up,5\n",
    "an id beside a title": "user,title,movie_id,rating\nAnn,x,Up,4\nAnn,y,Heat,2\nBo,x,Up,5\n",
    "an average beside the rating": "user,item,avg_rating,my_rating\nAnn,Up,3,4\nAnn,Heat,3,2\nBo,Up,3,5\n",
    "a review's title": "product_handle,title,body,email,rating\nUp,x,,Ann,4\nHeat,y,,Ann,2\nUp,z,,Bo,5\n",
    "a film's title beside a review": "user,title,review,rating\nAnn,Up,,4\nAnn,Heat,,2\nBo,Up,,5\n",
    "nested reviews": "reviews.username,name,reviews.rating,reviews.title\nAnn,Up,4,x\nAnn,Heat,2,y\nBo,Up,5,z\n",
    "namesakes": "reviewer_name,reviewer_email,sku,rating\nA,Ann,Up,4\nA,Ann,Heat,2\nA,Bo,Up,5\n",
    "a pandas index": ",user,item,rating\n0,Ann,Up,4\n1,Ann,Heat,2\n2,Bo,Up,5\n",
    "pandas' numbered headers": "0,1,2\nAnn,Up,4\nAnn,Heat,2\nBo,Up,5\n",
    "R's write.table": '"user" "item" "rating"\n"1" "Ann" "Up" 4\n"2" "Ann" "Heat" 2\n"3" "Bo" "Up" 5\n',
    "no header": "Ann,Up,4\nAnn,Heat,2\nBo,Up,5\n",
    "a title and no header": "Our ratings\n\nAnn,Up,4\nAnn,Heat,2\nBo,Up,5\n",
    "comments": "# made today, by us, for you\n# user item rating\nAnn Up 4\nAnn Heat 2\n# more\nBo Up 5\n",
    "a comment with commas": "user,item,rating\nAnn,Up,4\nAnn,Heat,2\n# later, by Kim, at home\nBo,Up,5\n",
    "export details": "Exported,2024-01-01\nBy,Kim\n\nuser,item,rating\nAnn,Up,4\nAnn,Heat,2\nBo,Up,5\n",
    "aligned columns": "user  item  rating\nAnn   Up    4\nAnn   Heat  2\n Bo   Up    5\n",
    "psql": " user | item | rating\n------+------+---\n Ann | Up | 4\n Ann | Heat | 2\n Bo | Up | 5\n(3 rows)\n",
    "mysql": "+----+\n| user | item | rating |\n+----+\n| Ann | Up | 4 |\n| Ann | Heat | 2 |\n| Bo | Up | 5 |\n",
    "files joined by cat": "user,item,rating\nAnn,Up,4\nAnn,Heat,2\n\ufeffuser,item,rating\nBo,Up,5\n",
    "a row of totals": "user,item,rating\nAnn,Up,4\nAnn,Heat,2\nBo,Up,5\nTotal,,11\n",
    "database nulls": "Ann\tUp\t4\t\\N\nAnn\tHeat\t2\t\\N\nBo\tHeat\t\\N\t\\N\nBo\tUp\t5\t\\N\n",
    "typed headers": "user_id:token\titem_id:token\trating:float\nAnn\tUp\t4\nAnn\tHeat\t2\nBo\tUp\t5\n",
    "a review of several lines": 'user,item,rating,text\nAnn,Up,4,"a,\n""b"", c,d,e"\nAnn,Heat,2,\nBo,Up,5,ok\n',
    "backslash escapes": '"user";"item";"rating";"x"\n"Ann";"Up";"4";"a \\"b\\"; c"\n"Ann";"Heat";"2";""\nBo;Up;5;\n',
    "a genre named like a kind": "user,item,rating,Action\nAnn,Up,4,0\nAnn,Heat,2,1\nBo,Heat,,1\nBo,Up,5,0\n",
    "'watched' is not a time": "user,item,watched,rating\nAnn,Up,yes,4\nAnn,Heat,no,2\nBo,Up,yes,5\n",
}
WIDE = {
    "two items": "name,Up,Heat\nAnn,4,2\nBo,5,\n",
    "R's write.table": '"Up" "Heat"\n"Ann" 4 2\n"Bo" 5 NA\n',
    "the name last": "Up,Heat,Name\n4,2,Ann\n5,,Bo\n",
    "short rows": "user,Up,Heat\nAnn,4,2\nBo,5\n",
    "extras": "Timestamp,Name,Age,Gender,Up,Heat,Comments,Average\n1/2/24,Ann,31,1,4,2,hi,3\n1/3/24,Bo,4,2,5,,,5\n",
    "an unknown measure": "Name,Height,Up,Heat,Why?\nAnn,170,4,2,liked it\nBo,85,5,,no time\n",
    "totals": "user,Up,Heat\nAnn,4,2\nBo,5,\n,,\nAverage,4.5,2\nMax,5,2\n",
    "a row for everyone": "user,Up,Heat\nAnn,4,2\nBo,5,\nOverall,4.5,2\n",
    "two header rows": "Name,Rate these,\n,Up,Heat\nAnn,4,2\nBo,5,\n",
    "Qualtrics": 'Q1,Q2_1,Q2_2\nName,Rate these - Up,Rate these - Heat\n"{""ImportId"":1}",a,b\nAnn,4,2\nBo,5,\n',
    "Qualtrics' status": 'Q1,Status,Q2,Q3\nName,Response Type,Up,Heat\n"{""ImportId"":1}",a,b,c\nAnn,0,4,2\nBo,0,5,\n',
    "a pandas pivot": ",rating,rating\nmovie,Up,Heat\nuser,,\nAnn,4,2\nBo,5,\n",
    "a form": "Name,Films a week?,Rate [Up],Rate [Heat]\nAnn,3,Good (4),2 stars\nBo,1,★★★★★,Haven't seen it\n",
    "an anonymous email": "ID,Email,Name,Up,Heat\n1,anonymous,Ann,4,2\n2,anonymous,Bo,5,\n",
}


@pytest.mark.parametrize("name", LONG)
def test_long_tables(read, name):
    assert read(LONG[name]) == THREE


@pytest.mark.parametrize("name", WIDE)
def test_sheets(read, name):
    assert read(WIDE[name]) == THREE


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1 10 4 881250949\n1 20 2 881250950\n2 10 5 881250951\n", NUMBERED),
        ("0,1,10,4\n1,1,20,2\n2,2,10,5\n3,2,20,1\n", NUMBERED + " 2/20=1"),
        ("userId,10,20\n1,4,2\n2,5,\n", NUMBERED),
        (",10,20\n1,4,2\n2,5,\n", NUMBERED),
        ("1.0,10.0,4\n1.0,20.0,2\n2.0,10.0,5\n", NUMBERED),
        ("1.0,1,4\n1,1,2\n", "1.0/1=4 1/1=2"),
        (",User 1,User 2\nUp,4,5\n", "User 1/Up=4 User 2/Up=5"),
        ("Up,Heat,Jaws,Name,ID\n4,2,,Ann,1\n5,,,Bo,2\n", THREE),
        ("Respondent,Email,Name,Up,Heat\n1,a@b.c,Ann,4,2\n2,d@e.f,Bo,5,\n", THREE),
        (
            "Timestamp,Why?,Up,Heat,Jaws\n1/2/24,for fun,4,2,\n1/3/24,no idea why,5,,1\n",
            "1/Up=4 1/Heat=2 2/Up=5 2/Jaws=1",
        ),
        ("Timestamp,Up,Heat\n1/2/24,4,2\n1/3/24,5,1\n", "1/Up=4 1/Heat=2 2/Up=5 2/Heat=1"),
        ("movieId,10,20\nuserId,,\n1,4,2\n2,5,\n", NUMBERED),
        ("user,item,score [1-5],time [s]\n1,2,3,1700000000\n", "1/2=3"),
        ("name,asins,reviews.username,reviews.rating\nReader,B01,kim,4\n", "kim/B01=4"),
        ("guest,Time,4\nBo,Up,5\n", "guest/Time=4 Bo/Up=5"),
        ("Ann,Up,4\n", "Ann/Up=4"),
        ("user,item,liked\nAnn,Up,TRUE\nBo,Up,FALSE\n", "Ann/Up=1 Bo/Up=0"),
        ("Up,Heat,Jaws\n4,2,\n5,,1\n", "1/Up=4 1/Heat=2 2/Up=5 2/Jaws=1"),
        ("4,2,,,,,1\n5,,1,,,,\n", "1/1=4 1/2=2 1/7=1 2/1=5 2/3=1"),
        ("name,Up,Heat,Jaws\nSam,4,,\nSam,5,,\nSam (2),,1,2\n", "Sam/Up=4 Sam (3)/Up=5 Sam (2)/Heat=1 Sam (2)/Jaws=2"),
        ("name,Up,Heat\nAnn,4,2\nMax,5,\n", "Ann/Up=4 Ann/Heat=2 Max/Up=5"),
        ("Film,Year,Ann,Max\nUp,2009,4,5\n1917,2019,2,\n", "Ann/Up=4 Max/Up=5 Ann/1917=2"),
        ("name,Mean Girls,Tag,Stars,Show\nAnn,4,2,1,3\n", "Ann/Mean Girls=4 Ann/Tag=2 Ann/Stars=1 Ann/Show=3"),
        ("who,A,B,C,Ø\nx,1,2,2,1.67\ny,2,,3,2.5\nz,5,,,5\n", "x/A=1 x/B=2 x/C=2 y/A=2 y/C=3 z/A=5"),
    ],
)
def test_tables_that_could_be_mistaken(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("a,b,c\n1,10,4\n1,20,2\n2,10,5\n", "--user-col and --item-col"),
        ("cook,meal,stars\nAnn,Up,4\nAnn,Heat,2\nBo,Up,5\n", "--user-col and --item-col"),
        ("user,hotel,food,value\nAnn,Ritz,4,3\nBo,Ritz,2,5\n", "--rating-col"),
        ('user,items\nAnn,"a,b"\nBo,"b,c"\n', "one item a row"),
        ("film,Site,A,B,C\nw,7.4,1,2,3\nx,6.1,4,5,3\ny,8.2,2,2,4\nz,7.7,5,1,3\n", "--ignore-col 'Site'"),
        ("Kollege,Up,Heat\nAnn,4,2\nBo,5,-\n", "--layout items-in-rows"),
        ("name,Up,Heat,Age\nAnn,4,2,3\nBo,5,1,4\n", "--keep 'Age'"),
        ("name,Up,Heat\nAnn,4,2\nBo,5,1\nTotal,3,4\n", "--ignore-row 'Total'"),
        ("user,hotel,service,value for money\nAnn,Ritz,4,3\nBo,Ritz,2,5\n", "--rating-col"),
        ("7,1001,2,350,4,2011-01-01\n7,1002,3,351,5,2011-01-02\n", "--rating-col"),
        ("movieId,imdbId,tmdbId\n1,0114709,862\n2,0113497,8844\n", "--user-col"),
        ("review_id,author,book_id,rating\nr1,kim,5,4\nr2,kim,6,3\n", "--user-col"),
        ("5,3,2,1\n4,2,2,1\n1,1,3,5\n", "--layout"),
        ("title,genre,rating\nUp,Family,4\nHeat,Crime,2\n", "--user-col"),
        ("p,q,r,rating\na,b,c,4\nd,e,f,2\n", "--user-col"),
        ("p,q,r\n1,1,4\n1,2,2\n2,1,5\n3,2,1\n", "--layout"),
        ("Name,Plot [Up],Plot [Heat],Cast [Up],Cast [Heat]\nAnn,1,2,3,4\n", "--ignore-col"),
        ("user,item,rating\nAnn,Up,4,5\nBo,Up,3\n", "line 2: more fields"),
        ("user,item,rating\nAnn,Up,4\nBo,U", "line 3: too few fields"),
        ('user,item,rating\nAnn,"Up,4\nBo,12",3\nCy,Up,1\n', "line 2: a quote that is never closed"),
        (
            "name,Up,Heat,Jaws\nAnn,4,2,1\nBo,5,fivee,1\nCy,1,1,2\n",
            "line 3: the rating is not a number: Bo, Heat, fivee",
        ),
        ("name,Up,Heat\nAnn,good,bad\nBo,bad,bad\n", "as numbers"),
        ("Dear all,\nthe ratings will follow.\n", "file.csv"),
    ],
)
def test_what_is_unclear_is_refused(refusal, content, advice):
    assert advice in refusal(content)


def test_options_settle_it(read):
    assert read("p,q,r,s\nUp,x,4,Ann\n", user_col="s", item_col=1, rating_col="R") == "Ann/Up=4"
    assert read("p,q,r\n1,1,4\n1,2,2\n2,1,5\n", user_col="p", item_col="q", rating_col="r") == "1/1=4 1/2=2 2/1=5"
    assert read(",Ann,Bo\nUp,4,5\n", layout="items-in-rows") == "Ann/Up=4 Bo/Up=5"
    assert read("name,Up,Heat\nAnn,yes,no\n", layout="users-in-rows") == "Ann/Up=1 Ann/Heat=0"
    assert (
        read("name,Up,Age\nAnn,4,3\nTotal,1,\n", layout="users-in-rows", keep="Age", ignore_row="Total")
        == "Ann/Up=4 Ann/Age=3"
    )
    assert read("Ann;x!Up!4\n", separator="!") == "Ann;x/Up=4"
    assert read("user,item,4\nBo,Up,5\n", header_row=0) == "user/item=4 Bo/Up=5"
    assert read("name,Up,Heat,Mood\nAnn,4,2,3\n", ignore_col="mood") == "Ann/Up=4 Ann/Heat=2"
    assert read("name,Up,Heat\nAnn,4,2\nBo,5,dunno\n", missing="Dunno") == THREE


@pytest.mark.parametrize("content", ["Ann,Up,4\n", "Name,Up,Heat\nAnn,4,2\n"])
def test_the_suggested_options_swap_users_and_items(collect, read, content):
    flags = collect(content).pieces[0].reading.swap.split()
    options = {name[2:].replace("-", "_"): value for name, value in zip(flags[::2], flags[1::2], strict=True)}
    assert read(content, **options).startswith("Up/Ann=4")


def test_columns_left_out_are_named(collect):
    assert "left out 'Timestamp', 'Age', 'Gender', 'Comments', 'Average'" in collect(WIDE["extras"]).forms()[0]


def test_a_misspelt_column_gets_a_suggestion(refusal):
    assert "Did you mean 'rating'" in refusal("user,item,rating\n1,2,3\n", rating_col="ratng")


@pytest.mark.parametrize("options", [{"index": True}, {"index": False}, None])
def test_arrays_saved_by_pandas_and_numpy(read, tmp_path, options):
    rows = np.array([[33, 137, 4], [50, 41, 2], [108, 137, 5], [33, 41, 1], [50, 260, 3]])
    path = tmp_path / "saved.csv"
    if options is None:
        np.savetxt(path, rows)
    else:
        pd.DataFrame(rows).to_csv(path, **options)
    assert read(path) == "33/137=4 50/41=2 108/137=5 33/41=1 50/260=3"


def test_a_count_of_each_rows_ratings_is_left_out(read):
    answers = ["4,2,5,3", "5,,,1", ",3,4,2", "1,2,,2"] * 2
    content = "name,Up,Heat,Jaws,Seen\n" + "".join(f"P{row},{cells}\n" for row, cells in enumerate(answers))
    assert len(read(content).split()) == 16
    assert "Seen" not in read(content)


def test_ids_that_excel_rounded_are_not_merged(read, refusal):
    assert "rounded the id in 2 rows" in refusal("user,isbn,rating\nAnn,9.78014E+12,4\nBo,9.78014E+12,3\n")
    assert read("user,sku,rating\nAnn,E+12,4\n") == "Ann/E+12=4"


def test_a_question_that_leaves_the_scale_is_not_taken_for_an_item(refusal):
    rows = "".join(f"P{n},{n % 8},{n % 5 + 1},{n * 2 % 5 + 1},{n * 3 % 5 + 1},{n // 5 + 1}\n" for n in range(24))
    assert "--ignore-col 'Films a week?'" in refusal("Name,Films a week?,Up,Heat,Jaws,Big\n" + rows)


def test_a_person_called_max_is_no_maximum_unless_next_to_the_average(read):
    content = "name,Up,Heat\nAnn,4,2\nMax,5,3\nBo,5,3\nCy,2,1\nMovie average,4,2.25\n"
    assert read(content) == "Ann/Up=4 Ann/Heat=2 Max/Up=5 Max/Heat=3 Bo/Up=5 Bo/Heat=3 Cy/Up=2 Cy/Heat=1"


def test_a_column_with_no_header_is_asked_about_by_its_position(read, refusal):
    content = "".join(f"P{n},{n % 8},{n % 5 + 1},{n * 2 % 5 + 1},{n * 3 % 5 + 1},{n // 5 + 1},3\n" for n in range(24))
    assert "--ignore-col '2'" in refusal(content)
    assert (len(read(content, ignore_col="2").split()), len(read(content, keep="2", scale=(0, 7)).split())) == (
        120,
        144,
    )


def test_a_respondent_whose_first_rating_equals_that_items_number_is_kept(read):
    header, rows = (
        ",".join(map(str, range(1, 9))),
        [",".join(str((n + k) % 5 + 1) for k in range(8)) for n in range(10)],
    )
    assert len(read("\n".join([header, *rows])).split()) == 80


def test_a_first_respondent_with_the_highest_rating_is_no_header(read):
    content = "Ann,9.7,3.2,5.1,6.4,2.8,1.5\nBo,4.5,3.3,5.2,6.1,2.2,7.5\nCy,1.5,8.2,5.5,6.6,2.9,3.5\n"
    assert read(content).startswith("Ann/1=9.7")


@pytest.mark.parametrize("name", ["product_upc", "upc", "Barcode"])
def test_a_barcode_names_the_item(collect, name):
    rows = "".join(f"c{n % 7},40063813339{n % 5}1,{'ABC'[n % 3]},1\n" for n in range(30))
    assert collect(f"customer_id,{name},store,quantity\n{rows}").rows["item_id"][0].as_py() == "4006381333901"


def test_an_orders_line_numbers_are_not_taken_for_the_items_of_a_small_shop(refusal):
    rows = "".join(f"{n // 2},c{n // 2 % 4},{n % 2 + 1},S-{n % 5},1\n" for n in range(16))
    assert "--item-col" in refusal(f"Order ID,Customer ID,Item #,SKU,Quantity\n{rows}")
