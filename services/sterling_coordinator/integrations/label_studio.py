"""Label Studio's forms: its labelling configuration, tasks, predictions and annotations."""

from dataclasses import dataclass
from xml.etree import ElementTree

from sterling.core import Json
from sterling.core.campaign import Campaign, fold
from sterling.core.errors import Conflict, Invalid
from sterling.core.reading import GUIDED
from sterling_coordinator.campaigns.predict import predict
from sterling_coordinator.context import Context

BATCH = 1000


@dataclass(frozen=True)
class Form:
    """The names in a project's configuration."""

    choices: str
    text: str
    field: str  # of a task's data
    values: dict[str, str]  # the spelling of each label


def configuration(campaign: Campaign) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name="text", value="$text")
    kind = "multiple" if campaign.options.multi_label else "single"
    choices = ElementTree.SubElement(view, "Choices", name="label", toName="text", choice=kind)
    for label in campaign.labels:
        ElementTree.SubElement(choices, "Choice", value=label.name, hint=label.description)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode")


def read_form(campaign: Campaign, xml: str) -> Form:
    try:
        view = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        raise Invalid(f"The labelling configuration is not XML: {error}.") from error
    for choices in view.iter("Choices"):
        spelling = {fold(value := choice.get("value", "")): value for choice in choices.iter("Choice")}
        shown = [tag for tag in view.iter() if tag.get("name") == choices.get("toName") and tag.get("value")]
        if shown and all(fold(name) in spelling for name in campaign.label_names):
            values = {name: spelling[fold(name)] for name in campaign.label_names}
            return Form(choices.get("name", ""), shown[0].attrib["name"], shown[0].attrib["value"].lstrip("$"), values)
    raise Invalid(f"The project needs a text and Choices with these labels: {', '.join(campaign.label_names)}.")


def version(campaign: Campaign) -> str:
    """Label Studio shows only the predictions of the version that it was told at set-up, so this never changes."""
    return f"sterling-{campaign.name}"


def predictions(ctx: Context, campaign: Campaign, form: Form, texts: list[str]) -> list[Json]:
    """Empty ones while there is no model, and during the audit, which is blind."""
    guesses: list[Json] = []
    try:
        for start in range(0, len(texts) if campaign.phase != "auditing" else 0, BATCH):
            guesses += predict(ctx, campaign.name, texts[start : start + BATCH])["predictions"]
    except Conflict:
        guesses = []
    names = {"from_name": form.choices, "to_name": form.text, "type": "choices"}
    filled = [
        {
            "result": [names | {"value": {"choices": [form.values[n] for n in guess["labels"]]}}],
            "score": guess["confidence"],
        }
        for guess in guesses
    ]
    return [
        entry | {"model_version": version(campaign)} for entry in filled or [{"result": [], "score": 0}] * len(texts)
    ]


def tasks(ctx: Context, campaign: Campaign, items: list[Json]) -> list[Json]:
    guesses = predictions(ctx, campaign, read_form(campaign, configuration(campaign)), [item["text"] for item in items])
    return [
        {
            "data": {"id": item["post_id"], "text": item["text"]} | ({GUIDED: True} if guess["result"] else {}),
            "predictions": [guess] if guess["result"] else [],
        }
        for item, guess in zip(items, guesses, strict=True)
    ]


def chosen(form: Form, annotation: Json) -> list[str]:
    results = [result for result in annotation["result"] if result.get("from_name") == form.choices]
    return [label for result in results for label in result["value"].get("choices", ())]
