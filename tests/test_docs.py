"""The manual is true: its examples run, its links lead somewhere, and its reference is current."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from support.ports import listens
from support.waiting import eventually, free_port
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.declarations.mind import Budget, Knowledge
from wakeful.engine.declarations.reaction import PipelineStep, Reaction, Retry
from wakeful.engine.declarations.subscriber import Batching, Subscriber
from wakeful.engine.declarations.trigger import Trigger, Unless
from wakeful.engine.routing import templates
from wakeful.engine.routing.filters import OPERATORS
from wakeful.engine.settings import Settings

pytestmark = pytest.mark.one_database

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
WITH_EXAMPLES = "agents triggers schedules webhooks sending api data tasks folders pipelines desk knowledge"


def text_of(*pages):
    return "\n".join((DOCS / f"{page}.md").read_text() for page in pages)


def blocks(language, text):
    found = re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.fixture
def shell(process, tmp_path):
    """Runs an example as a user would type it, against a real server."""
    process.start()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(example):
        command = ["bash", "-euo", "pipefail", "-c", example.replace("http://127.0.0.1:8501", process.url)]
        environment = {"PATH": path, "WAKEFUL_HOME": str(process.home)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, example + done.stderr
        process.settled_tasks()

    return run


def test_first_agent_sends_what_its_page_says(shell):
    port = free_port()
    page = text_of("first-agent").replace("8999", str(port))
    with subprocess.Popen([sys.executable, "-c", *blocks("python", page)], stdout=subprocess.PIPE) as receiver:
        try:
            eventually(lambda: listens(port), "the receiver")
            for example in blocks("sh", page):
                shell(example)
        finally:
            receiver.terminate()

        assert [receiver.stdout.read().decode()] == blocks("text", page)


def test_commands_and_declarations_in_the_manual_are_accepted(shell, process):
    manual = text_of(*WITH_EXAMPLES.split())
    process.op("collection/put", name="bugs")

    declarations = [json.loads(each) for each in blocks("json", manual)]
    for declaration in declarations:
        process.op("agent/put", **declaration, paused=True)
    for example in blocks("sh", manual):
        shell(example)
    for declaration in declarations:
        assert process.op("agent/check", **declaration)["warnings"] == []


def test_templates_give_what_their_table_says():
    page = text_of("triggers")
    scope = {"event": {"data": json.loads(re.search(r"With the data `(.*)`:", page)[1])}}
    rows = re.findall(r"^\| `(.*\{\{.*)` \| `(.*)` \|$", page, re.MULTILINE)

    assert rows
    for template, result in rows:
        assert templates.render(template.replace(r"\|", "|"), scope) == json.loads(result)


def test_every_key_operator_and_setting_is_in_the_manual():
    manual = text_of(*(page.stem for page in DOCS.glob("*.md") if page.stem != "ops"))
    models = (Agent, Subscriber, Reaction, PipelineStep, Budget, Knowledge, Retry, Batching, Trigger, Unless, HostRule)
    keys = [field.alias or key for model in models for key, field in model.model_fields.items()]
    variables = [f"WAKEFUL_{name.upper()}" for name in Settings.model_fields]

    assert [name for name in (*keys, *OPERATORS, *variables) if f"`{name}`" not in manual] == []


def test_reference_of_ops_is_current():
    assert text_of("ops") == runpy.run_path(DOCS / "generate_ops.py")["page"](), "Run `uv run docs/generate_ops.py`."


def test_links_lead_to_files_and_headings_that_exist():
    broken = []
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {name}#{anchor}")

    assert broken == []


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
