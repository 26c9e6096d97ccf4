"""What the controls and form fields of an OpenDocument file show."""

from chunkchef.service.reading import notation
from chunkchef.service.reading.office.package import Element, local_name, whole_number

_FORM = "{urn:oasis:names:tc:opendocument:xmlns:form:1.0}"
_ID = "{http://www.w3.org/XML/1998/namespace}id"


def controls_in(forms: Element) -> dict[str | None, str]:
    """By their ids."""
    return {
        control.get(f"{_FORM}id") or control.get(_ID): _control(control)
        for control in forms.iter(f"{_FORM}*")
    }


def _control(control: Element) -> str:
    settings = {key.removeprefix(_FORM): value for key, value in control.items()}
    label = settings.get("label", "")
    if local_name(control) in ("checkbox", "radio"):
        return (
            notation.checkbox(
                settings.get("current-state") == "checked" or settings.get("current-selected") == "true"
            )
            + label
        )
    chosen = (
        option.get(f"{_FORM}label", "")
        for option in control
        if option.get(f"{_FORM}current-selected") == "true"
    )
    return settings.get("current-value") or ", ".join(chosen) or settings.get("value") or label


def word_form_field(mark: Element) -> str:
    """A checkbox or drop-down list in a document that came from Word."""
    settings = [{key.rpartition("}")[2]: value for key, value in setting.items()} for setting in mark]
    values = {setting.get("name"): setting.get("value") for setting in settings}
    if "CHECKBOX" in "".join(mark.values()):
        return notation.checkbox(values.get("Checkbox_Checked") == "true")
    choices = [
        setting.get("value", "") for setting in settings if setting.get("name") == "Dropdown_ListEntry"
    ]
    return "".join(choices[whole_number(values.get("Dropdown_Selected")) :][:1])
