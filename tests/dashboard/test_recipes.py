"""Making, trying and changing recipes."""

import json

from playwright.sync_api import expect

from tests.support.dashboards import PHONE, TABLE


def stored(dashboard, name):
    expect(dashboard.page.locator(".toast")).to_contain_text(f"Saved {name}")
    return dashboard.api("GET", f"/v1/recipes/{name}")


def test_a_recipe_is_made_from_fields_tried_on_a_file_saved_used_and_deleted(dashboard, page):
    dashboard.sign_in("#/recipes")
    dashboard.link("New recipe").click()
    dashboard.field("Name").fill("stock")
    dashboard.field("Prompt").fill("List the stock.")
    dashboard.button("Add a field").click()
    page.keyboard.type("rows")
    dashboard.field("Type").select_option(label="Table")
    dashboard.field("Field name").last.fill("item")
    dashboard.button("Add a column").click()
    page.keyboard.type("item")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Another field has this name.")).to_be_visible()
    dashboard.field("Field name").last.fill("qty")
    dashboard.field("Description").last.fill("How many")
    page.reload()

    dashboard.pick({"stock.csv": TABLE})
    dashboard.choose_simulator()
    dashboard.button("Try it").click()
    expect(dashboard.value("rows[2].item")).to_have_text("salt")
    assert "stock" not in [each["name"] for each in dashboard.api("GET", "/v1/recipes")["recipes"]]
    page.set_viewport_size(PHONE)
    assert dashboard.fits_the_window()

    dashboard.button("Save").click()
    columns = json.loads(stored(dashboard, "stock")["responseSchema"])["properties"]["rows"]["items"]
    assert columns["required"] == ["item", "qty"]
    assert columns["properties"]["qty"] == {"type": ["string", "null"], "description": "How many"}
    dashboard.link("Use in a job").click()
    expect(dashboard.field("Recipe")).to_have_value("stock")
    page.go_back()
    dashboard.button("Delete").click()
    dashboard.confirm("Delete")
    expect(dashboard.link("invoice")).to_be_visible()
    expect(dashboard.link("stock")).to_be_hidden()


def test_a_copy_of_a_built_in_recipe_keeps_all_that_was_not_edited(dashboard, page):
    original = dashboard.api("GET", "/v1/recipes/invoice")
    dashboard.sign_in("#/recipes/invoice")
    dashboard.field("Description").first.fill("The kind")
    dashboard.button("Save as my own").click()
    copy, schema = stored(dashboard, "my-invoice"), json.loads(original["responseSchema"])
    next(iter(schema["properties"].values()))["description"] = "The kind"
    assert json.loads(copy["responseSchema"]) == schema
    assert {name for name in copy if copy[name] != original[name]} <= {
        "name",
        "builtIn",
        "version",
        "responseSchema",
    }


def test_a_bad_rule_is_refused_beside_it_and_anothers_change_is_not_replaced_unasked(dashboard, page):
    recipe = {"responseSchema": '{"type": "object", "properties": {"net": {"type": "number"}}}'}
    dashboard.api("PUT", "/v1/recipes/sums", data=recipe)
    dashboard.sign_in("#/recipes/sums")
    page.get_by_text("Checks and more").click()
    dashboard.button("Add a check").click()
    page.keyboard.type("positive")
    dashboard.field("Rule").fill("answer.net >")
    dashboard.button("Save").click()
    expect(dashboard.fault("Rule")).not_to_be_empty()

    dashboard.api("PUT", "/v1/recipes/sums", data=recipe | {"prompt": "Theirs"})
    dashboard.field("Rule").fill("answer.net > 0")
    dashboard.button("Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("changed by someone else")
    dashboard.confirm("Replace")
    assert stored(dashboard, "sums")["checks"] == [{"name": "positive", "rule": "answer.net > 0"}]
