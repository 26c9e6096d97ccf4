"""Signing in, and the account's settings and keys."""

from playwright.sync_api import expect


def test_settings_change_the_account_and_its_keys(dashboard):
    page = dashboard.page
    dashboard.sign_in("#/settings")
    page.get_by_label("Extraction mode").select_option("EXTRACTION_MODE_OCR_ALWAYS")
    page.get_by_label("Retention in days").fill("30")
    dashboard.button("Save").click()
    dashboard.confirm("Erase them")
    expect(page.get_by_text("Saved")).to_be_visible()

    page.get_by_label("Name of a key to create").fill("billing")
    dashboard.button("Create key").click()
    dashboard.key = page.get_by_label("New key").input_value()
    account = dashboard.api("GET", "/v1/account")
    assert (account["extractionMode"], account["retentionDays"]) == ("EXTRACTION_MODE_OCR_ALWAYS", 30)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator(".keys .scroller").evaluate("table => table.scrollWidth <= table.clientWidth")
    page.locator("tr", has_text="Signed in").get_by_role("button").click()
    expect(page.get_by_role("dialog")).not_to_contain_text("last key")
    dashboard.confirm("Revoke")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert [key["name"] for key in dashboard.api("GET", "/v1/account/keys")["keys"]] == ["billing"]


def test_a_stale_settings_page_saves_only_what_was_edited(dashboard):
    page, days = dashboard.page, dashboard.page.get_by_label("Retention in days")
    dashboard.api("PATCH", "/v1/account", data={"retentionDays": 7})
    dashboard.sign_in("#/settings")
    expect(days).to_have_value("7")
    dashboard.api("PATCH", "/v1/account", data={"retentionDays": 365})
    page.get_by_label("Extraction mode").select_option("EXTRACTION_MODE_OCR_ALWAYS")
    dashboard.button("Save").click()
    expect(days).to_have_value("365")

    # Longer than the page shows, but shorter than the account has now.
    dashboard.api(
        "PATCH", "/v1/account", data={"retentionDays": 0, "extractionMode": "EXTRACTION_MODE_HYBRID"}
    )
    days.fill("400")
    dashboard.button("Save").click()
    dashboard.confirm("Erase them")
    expect(page.get_by_text("Saved")).to_be_visible()
    account = dashboard.api("GET", "/v1/account")
    assert (account["extractionMode"], account["retentionDays"]) == ("EXTRACTION_MODE_HYBRID", 400)


def test_a_wrong_key_does_not_sign_in_and_the_policy_is_strict(dashboard):
    page = dashboard.page
    policy = page.goto(dashboard.url).headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("key")
    expect(page.get_by_role("navigation")).to_be_hidden()


def test_the_last_key_is_revoked_only_after_a_warning_and_the_session_says_why_it_ended(dashboard, page):
    dashboard.sign_in("#/settings")
    page.locator("tr", has_text="Signed in").get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text("last key")
    dashboard.confirm("Revoke")
    expect(page.get_by_text("no longer takes your key")).to_be_visible()


def test_a_new_tab_is_signed_in_and_is_signed_out_with_the_first(dashboard, page):
    dashboard.sign_in()
    other = page.context.new_page()
    other.goto(f"{dashboard.url}/#/recipes")
    expect(other.get_by_role("heading", name="Recipes")).to_be_visible()
    assert dashboard.key not in page.evaluate("JSON.stringify(localStorage)")
    dashboard.button("Sign out").click()
    for tab in (page, other):
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
        expect(tab.get_by_text("no longer takes your key")).to_be_hidden()
