"""Exports of shops: receipts, amounts, refunds, counts and people's details."""

import pytest

from lbsn_core.data.suppression import find_suppressed_users
from lbsn_core.io.archive import export_zip
from lbsn_core.io.limits import Limits
from lbsn_core.io.reading import read, read_with_report
from lbsn_core.utils.errors import InputError
from tests.io.files import assert_datasets_equal, make_upload


def read_text(text, **options):
    return read_with_report(make_upload(text), **options)


def list_visits(dataset):
    rows = dataset.checkins
    times = rows["time"].dt.strftime("%d %H:%M")
    return list(zip(dataset.users.index[rows["user"]], times, rows["amount"], strict=True))


def test_lines_of_a_receipt_are_one_visit_and_a_refund_is_none():
    content = """Customer,Store,Date,Receipt no.,Net Sales
ann,x,2024-01-01 23:59,1,$2.10
bob,x,2024-01-01 10:00,2,5
ann,x,2024-01-02 00:01,1,"$1,000.20"
ann,x,2024-01-02 00:01,1,($0.30)
bob,x,2024-01-01 10:00,3,6
ann,x,2024-01-03 09:00,1,7
cy,x,2024-01-04 09:00,4,-$5.00
bob,x,2024-01-05 09:00,,1
bob,x,2024-01-05 09:00,,2
"""
    dataset, report = read_text(content)
    assert list_visits(dataset) == [
        ("bob", "01 10:00", 5),
        ("bob", "01 10:00", 6),
        ("ann", "01 23:59", 1002),
        ("ann", "03 09:00", 7),
        ("bob", "05 09:00", 1),
        ("bob", "05 09:00", 2),
    ]
    assert (report.counts["receipt_lines"], report.counts["refunds"]) == (2, 1)
    assert_datasets_equal(read(export_zip(dataset)), dataset)
    with pytest.warns(UserWarning, match="Refunds.*: 1"):
        read(make_upload(content))


@pytest.mark.parametrize(
    ("header", "first", "second", "third"),
    [
        ("InvoiceNo,Quantity,UnitPrice", "7,2,1.5", "7,1,3", "8,-1,3"),
        ("order_id,Order total,SKU", "7,6,a", "7,6,b", "8,-6,a"),
        ("BASKET_ID,Amount (EUR),Event Type", "7,3,Payment", "7,3,Payment", "8,3,Refund"),
        ("Name,Total,Lineitem name", "#7,6,Tea", "#7,,Bun", "#8,-1,Tea"),
    ],
)
def test_amount_layouts(header, first, second, third):
    rows = "".join(f"a,x,2024-01-01,{cells}\n" for cells in (first, second, third))
    assert list_visits(read_text(f"user,venue,time,{header}\n{rows}")[0]) == [("a", "01 00:00", 6)]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Check #,Net Price,Void?", "7,2,false 7,4,false 7,9,true 8,9,true"),
        ("Name,Receipt Number,Total,Financial Status", "#7,1-7,6,paid #7,,, #8,1-8,5,voided #8,,,"),
        ("Docket No,Total,Status", "7,6,CLOSED 7,2,CLOSED 7,4,CLOSED 7,,CLOSED 8,1,VOIDED"),
        ("Transaction ID,Basket,Total Spent (cents)", "1,7,200 2,7,400"),
        ("POS Order GUID,Line Total Inc VAT", "a,EUR2 a,฿5 a,$(1.00)"),
    ],
)
def test_voids_total_lines_and_other_spellings(header, rows):
    body = "".join(f"Zoe,a,x,2024-01-01,{cells}\n" for cells in rows.split())
    dataset, report = read_text(f"User,Customer,Store,Date,{header}\n{body}")
    assert (list_visits(dataset), len(report.rejected)) == ([("a", "01 00:00", 6)], 0)


def test_research_columns_are_not_read_as_a_tills():
    dataset, report = read_text(
        "user_id,item_id,time,order,ticket_id,value,zone,offset,cell,status\n"
        "1,x,2024-01-01 09:00,1,7,-1,N/E,0,12,failed\n"
        "1,x,2024-01-01 11:00,1,7,1,N/E,1,12,ok\n"
        "2,x,2024-01-01 12:00,2,8,1,N/E,2,13,ok\n"
    )
    assert (len(dataset.checkins), list(report.files[0].columns)) == (3, ["user", "venue", "time"])
    assert len(read_text("user,venue,time,count\n1,x,2024-01-01 09:00,4")[0].checkins) == 1


def test_spending_with_negative_signs_is_not_dropped_as_refunds():
    with pytest.raises(InputError, match="11 of 12 amounts are negative"):
        read_text("user,venue,amount\na,x,1\n" + "a,x,-1\n" * 11)


def test_later_lines_of_a_receipt_may_leave_its_details_blank():
    rows = "1,a,x,2024-01-01,1\n1,,,,2\n1,,y,2024-01-01,4\n"
    dataset, report = read_text("Order ID,user,venue,time,amount\n" + rows)
    assert list_visits(dataset) == [("a", "01 00:00", 3)]
    assert list(report.rejected["line"]) == [4]


def test_counts_of_merged_rows_are_restored_within_the_limit():
    content = "user_id:token\titem_id:token\tnum_repeat:float\n1\t1\t3.0\n1\t2\t1\n2\t1\t0\n"
    dataset, report = read_text(content)
    assert dataset.visits.toarray().tolist() == [[3, 1]]
    assert (len(report.rejected), report.counts["repeated_checkins"]) == (1, 0)
    with pytest.raises(InputError, match="too large"):
        read_text(content, limits=Limits(max_rows=3))


@pytest.mark.parametrize(
    ("rows", "checkin_count"),
    [("a,x,2\nb,x,3\nb,y,1", 6), ("a,x,1\na,x,2", 2), ("a,x,9\nb,x,9\na,y,5\nb,y,5", 4)],
)
def test_a_running_total_or_a_venue_total_is_not_a_count(rows, checkin_count):
    assert len(read_text("user,venue,visits\n" + rows)[0].checkins) == checkin_count


PEOPLE = """Card no.,Store,Date,Name,Mobile,E-mail,Accepts marketing,Cashier,Store phone
1,x,2024-03-01,Ann Lee,,,no,Zoe,555
1,y,2024-01-01,Ann,+44 0123,old@example.org,yes,Zoe,556
1,x,2024-02-01,Ann Lee,0070.0,new@example.org,,Yan,555
2,x,2024-01-01,Bob,,,yes,Yan,555
2,y,2024-01-02,Bob,,,,Yan,556
"""


def test_the_latest_details_of_each_person_are_kept():
    dataset, report = read_text(PEOPLE)
    assert dataset.users.loc["1"].to_dict() == {
        "name": "Ann Lee",
        "contact": "new@example.org",
        "Mobile": "0070.0",
        "Accepts marketing": "no",
    }
    assert dataset.venues["name"].isna().all()
    assert dataset.user_headers == {"user": "Card no.", "name": "Name", "contact": "E-mail"}
    assert "file.csv: Columns that were not used: Cashier, Store phone." in report.list_findings()
    copy = read(export_zip(dataset))
    assert_datasets_equal(copy, dataset)
    assert copy.user_headers == dataset.user_headers


def test_details_are_latest_across_files_and_a_users_file_cannot_undo_a_refusal():
    earlier = make_upload(
        "Card no.,Store,Date,Email\n1,x,2023-01-01,a@x.org\n2,x,2023-01-01,b@x.org"
    )
    users = make_upload("Card no.,Full name,Accepts marketing\n1,Dr Lee,yes\n")
    dataset = read([make_upload(PEOPLE), earlier], users=users)
    assert list(dataset.users["contact"]) == ["new@example.org", "b@x.org"]
    assert list(dataset.users["name"]) == ["Dr Lee", "Bob"]
    assert list(find_suppressed_users(dataset).mask) == [True, False]


def test_an_unrecognised_header_can_be_given_a_consent_role():
    checkins, users = make_upload("user,venue,Q7\na,x,n\nb,x,y\n"), b"user,Q8\na,n\nb,y\n"
    for options, mask in [
        ({"columns": {"consent": "Q7"}}, [True, False]),
        ({"users": users, "columns": {"users.opt_out": "Q8"}}, [False, True]),
    ]:
        assert list(find_suppressed_users(read(checkins, **options)).mask) == mask


def test_one_odd_name_does_not_drop_the_names_of_venues():
    rows = "a,x,Amber\nb,x,Amber\nc,x,Ambre\na,y,Blue\nb,y,Blue\n"
    dataset, _ = read_text("user,venue,name\n" + rows)
    assert dataset.venues["name"].to_dict() == {"x": "Amber", "y": "Blue"}
    assert dataset.users.columns.empty


@pytest.mark.parametrize(
    ("content", "is_category"),
    [
        ("type\na,x,checkin\nb,y,checkin", False),
        ("type\na,x,Bar\nb,y,Gym\nb,x,Bar", True),
        ("Category,Item\na,x,Drinks,Tea\nb,x,Drinks,Cola\nb,y,Food,Bun", False),
        ("Category,Item\na,x,Bar,Tea\nb,x,Bar,Cola\nb,y,Gym,Tea", True),
        ("Category,Total\na,x,Drinks,1\nb,x,Food,2\nc,x,Gifts,2\nb,y,Food,3", False),
    ],
)
def test_only_a_category_of_the_venue_is_used(content, is_category):
    assert ("categories" in read_text("user,venue," + content)[0].features) == is_category
