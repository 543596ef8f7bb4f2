import pytest

from lbsn_core.campaign.planner import Planner
from lbsn_core.data.synthetic import City
from lbsn_core.methods.forecast import Forecast

CITY = City(users=250, venues=80, checkins=6000)


@pytest.fixture(scope="package")
def city():
    return CITY.generate_dataset()


@pytest.fixture(scope="package")
def planner(city):
    return Planner(Forecast().fit(city))
