"""The main flows again, in an ordinary Firefox, which Playwright drives by WebDriver BiDi."""

import os

import pytest
from playwright.sync_api import sync_playwright

from tests.support import needs
from tests.web.browser import test_conversations, test_lists, test_notes, test_timeline

# Playwright's throwaway profile turns off updates and telemetry. The page needs no host name.
OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = needs("firefox")
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program,
            firefox_user_prefs=OFFLINE,
            env={"PATH": os.defpath, "HOME": str(tmp_path_factory.mktemp("firefox"))},
        )


@pytest.mark.parametrize(
    "flow",
    [
        test_notes.test_a_topic_from_writing_to_restoring,
        test_timeline.test_timeline_filters_chart_and_revert,
        test_conversations.test_adding_correcting_and_deleting_exchanges,
        test_lists.test_back_shows_the_fields_that_made_the_list,
    ],
)
def test_in_firefox(person, memory, flow):
    assert person.page.evaluate("navigator.userAgent.includes('Firefox')")
    flow(person, memory)
