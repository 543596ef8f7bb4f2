import pytest

from lbsn_core.utils.errors import InputError
from lbsn_ui.components.basemap import (
    DEFAULT_DARK_STYLE,
    DEFAULT_LIGHT_STYLE,
    NO_STYLE,
    get_style_urls,
)
from tests.ui.support import NETWORK, get_decks

DAY_URL, NIGHT_URL = "http://localhost:8080/day.json", "https://localhost/night?key=1"


@pytest.fixture(autouse=True)
def clear_settings(monkeypatch):
    monkeypatch.delenv("LBSN_BASEMAP", raising=False)
    monkeypatch.delenv("LBSN_BASEMAP_DARK", raising=False)


@pytest.mark.parametrize(
    ("value", "dark_value", "expected_light", "expected_dark"),
    [
        ("", "", DEFAULT_LIGHT_STYLE, DEFAULT_DARK_STYLE),
        (DAY_URL, "", DAY_URL, DAY_URL),
        (DAY_URL, NIGHT_URL, DAY_URL, NIGHT_URL),
        ("", NIGHT_URL, DEFAULT_LIGHT_STYLE, NIGHT_URL),
        (DAY_URL, "none", DAY_URL, NO_STYLE),
        (" None ", NIGHT_URL, NO_STYLE, NO_STYLE),
    ],
)
def test_settings_select_styles(monkeypatch, value, dark_value, expected_light, expected_dark):
    monkeypatch.setenv("LBSN_BASEMAP", value)
    monkeypatch.setenv("LBSN_BASEMAP_DARK", dark_value)
    assert get_style_urls() == {"light": expected_light, "dark": expected_dark}


@pytest.mark.parametrize("variable", ["LBSN_BASEMAP", "LBSN_BASEMAP_DARK"])
@pytest.mark.parametrize(
    "value",
    [
        "off",
        "style.json",
        "mapbox://styles/mapbox/light-v10",
        "http://",
        "http://[::1",
        "http://localhost:port/style.json",
        "http://localhost/a b",
        "http://localhost/{z}/{x}/{y}.png",
    ],
)
def test_invalid_value_is_reported_with_its_variable(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=f"^{variable} must be") as raised:
        get_style_urls()
    assert value in str(raised.value)


def test_invalid_value_shows_a_warning_and_no_basemap(open_page, monkeypatch):
    monkeypatch.setenv("LBSN_BASEMAP", "off")
    app = open_page("map", NETWORK)
    assert "BASEMAP must be" in app.warning[0].value
    assert [deck["mapStyle"] for deck in get_decks(app)] == [NO_STYLE]


def test_each_map_of_a_page_has_the_style_and_one_attribution(open_page):
    app = open_page("train", NETWORK)
    app.session_state["walk-details"] = True
    app.run()
    assert [deck["mapStyle"] for deck in get_decks(app)] == [DEFAULT_LIGHT_STYLE] * 3
    assert sum("OpenMapTiles" in element.proto.body for element in app.get("html")) == 3
