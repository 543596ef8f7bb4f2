import pandas as pd
import pytest

from lbsn_core.data.consent import is_consent_header
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import find_suppressed_users


def make_dataset(ids="abcd", **columns):
    ids = list(ids)
    users = pd.DataFrame(columns, index=ids, dtype="str")
    return Dataset.from_tables(pd.DataFrame({"user": ids, "venue": "shop"}), users=users)


def list_suppressed(dataset, entries=()):
    return list(dataset.users.index[find_suppressed_users(dataset, entries).mask])


@pytest.mark.parametrize(
    "header",
    ["consent", "Marketing Consent", "Accepts Email Marketing", "optIn", "email_opt_in",
     "Newsletter", "Email Subscription Status", "can_contact", "MARKETING", "Subscribed?",
     "Marketing (Y/N)", "Marketing emails", "emailoptin", "Agreed to marketing", "Emailable"],
)  # fmt: skip
def test_blank_and_unreadable_consent_count_as_no(header):
    dataset = make_dataset("abcdef", **{header: [" YES", "no", None, "-1", "1.0", "Subscribed"]})
    assert list_suppressed(dataset) == ["b", "c", "d"]


@pytest.mark.parametrize(
    "header",
    ["opt_out", "Opted Out", "Unsubscribed", "DoNotContact", "Do not e-mail", "No marketing",
     "Consent withdrawn", "unsubscribed_at", "HasOptedOutOfEmail", "Marketing opt-out",
     "EMAILOPTOUT", "Blacklisted"],
)  # fmt: skip
def test_opt_out_allows_only_blank_or_no(header):
    dataset = make_dataset("abcde", **{header: ["TRUE", "false", None, "?", "2024-05-01"]})
    assert list_suppressed(dataset) == ["a", "d", "e"]


@pytest.mark.parametrize(
    "header", ["email", "Contact", "Phone no", "Marketing segment", "Consent source", "OPTIN_IP"]
)
def test_other_headers_are_not_consent(header):
    assert not is_consent_header(header)


def test_consent_date_counts_only_without_a_consent_column():
    dates = {"Consent date": ["2024-01-31", None, "31/01/2024", "soon"]}
    assert list_suppressed(make_dataset(**dates)) == ["b", "d"]
    assert list_suppressed(make_dataset(**dates, consent=list("yyny"))) == ["c"]


def test_status_column_suppresses_only_refusals():
    dataset = make_dataset(Status=["subscribed", "Unsubscribed", "gold", None])
    assert list_suppressed(dataset) == ["b"]


def test_entries_match_ids_and_addresses_in_any_spelling():
    dataset = make_dataset(
        ["007", "52", "527", "7", "A1"],
        contact=[None, None, "Ann@Example.org", None, None],
        Mobile=["+44 7700 900123", None, None, "+44 7700 900124", None],
    )
    assert list_suppressed(dataset, ["52"]) == ["52"]
    assert list_suppressed(dataset, ["7", " a1 ", ""]) == ["7", "A1"]
    assert list_suppressed(dataset, ["Ann <ann@example.ORG>", "(07700) 900-123"]) == ["007", "527"]


def test_an_eight_digit_number_matches_with_and_without_its_country_code():
    dataset = make_dataset(Phone=["+45 20 12 34 56", "91234567", "+44 7720 123456", None])
    assert list_suppressed(dataset, ["20123456", "0065 9123 4567"]) == ["a", "b"]


def test_an_unknown_id_matches_no_flag_or_count():
    dataset = make_dataset(
        **{"Email opt-in": ["1", "1", "subscribed", "1"], "Emails": list("1231")}
    )
    assert list_suppressed(dataset, ["1", "subscribed"]) == []


def test_reports_counts_and_keeps_unknown_entries():
    suppression = find_suppressed_users(make_dataset(Consent=list("nnyy")), ["b", "c", "later"])
    assert suppression.unknown_entries == ("later",)
    assert suppression.describe() == (
        "3 people are left out: 2 without consent ('Consent') and 1 on the suppression list."
    )
    assert find_suppressed_users(make_dataset()).describe() == ""


def test_a_refused_email_is_not_contacted_through_another_account():
    contacts = ["ann@example.org", "Ann@Example.org", "none", "none", None, None]
    dataset = make_dataset("abcdef", contact=contacts, consent=list("nynyny"))
    assert list_suppressed(dataset) == ["a", "b", "c", "e"]
    assert list_suppressed(make_dataset("abcdef", contact=contacts), ["b"]) == ["a", "b"]
