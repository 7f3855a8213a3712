"""The API's reference as one page, made from the OpenAPI document. It needs no script and no network."""

from collections import defaultdict
from typing import Any

from flask import Blueprint, current_app, render_template

from sterling_coordinator.web.frame import error_page

page = Blueprint("reference", __name__, template_folder="templates")
page.register_error_handler(Exception, error_page)


@page.get("/reference")
def reference() -> str:
    document: dict[str, Any] = current_app.extensions["flask-smorest"]["apis"][""]["ext_obj"].spec.to_dict()
    groups = defaultdict(list)
    for path, entry in document["paths"].items():
        for method, call in entry.items():
            if method != "parameters":
                groups[call["tags"][0]].append({"method": method.upper(), "path": path, **call})
    return render_template("reference.html", document=document, groups=groups)
