import pytest

from tests.support.dashboards import Dashboard, chromium
from tests.support.simulator import Simulator


# Playwright's own event loop must be gone before any other module's asyncio tests begin.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def dashboard(browser, server):
    with Simulator() as simulator, browser.new_context() as context:
        opened = Dashboard(context.new_page(), server, simulator)
        yield opened
    assert opened.faults == []


@pytest.fixture
def page(dashboard):
    return dashboard.page
