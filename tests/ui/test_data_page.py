"""The Data page's upload form, and cached data after a withdrawal or an erasure."""

from datetime import date

import lbsn
from tests.ui.support import NETWORK, get_text, run_app

STRAY_QUOTES = b"""user,venue,time,note
a,x,2024-01-01T09:00:00Z,"large
b,x,2024-01-02T09:00:00Z,small"
c,x,2024-01-02T20:00:00Z,
d,x,2024-01-03T20:00:00Z,
"""


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def test_a_cropped_upload_with_a_zone_and_stray_quotes(open_page):
    app = open_page("data", NETWORK)
    run_app(app.file_uploader[0].upload("visits.csv", STRAY_QUOTES))
    assert "Line 2 has a stray quote" in get_text(app)
    run_app(find_widget(app.selectbox, "Quotes are").select("Ordinary text"))
    find_widget(app.selectbox, "Time zone").select("Asia/Tokyo")
    find_widget(app.date_input, "Until").set_value(date(2024, 1, 3))
    run_app(find_widget(app.button, "Load").click())
    assert "From 01 Jan 2024 to 03 Jan 2024" in get_text(app)
    assert list(lbsn.Workspace().open_dataset("visits").users.index) == ["a", "b", "c"]


def test_cached_lists_follow_a_withdrawal_and_an_erasure(open_page):
    def list_users():
        run_app(app)
        return {user for table in app.dataframe for user in table.value.get("user", ())}

    app = open_page("find_people", NETWORK)
    withdrawn, erased = sorted(list_users())[:2]
    lbsn.append("Test", users=f"user,consent\n{withdrawn},no\n".encode())
    assert list_users() & {withdrawn, erased} == {erased}
    assert "version 1" in app.warning[0].value
    lbsn.erase(erased)
    assert not list_users() & {withdrawn, erased}
