import json
import re
from pathlib import Path

import jsonschema_rs
import pytest

from support.packages import GREETER, SHOP, commit, write
from wakeful.engine.doors.cli import commands
from wakeful.engine.packages import yaml
from wakeful.engine.packages.kinds import KINDS

pytestmark = pytest.mark.one_database


@pytest.fixture
def run(capsys):
    """Gives what a command printed, and how it exited."""

    def run(*words):
        with pytest.raises(SystemExit) as exited:
            commands(list(map(str, words)))
        return capsys.readouterr().out, exited.value.code

    return run


def test_check_says_offline_what_the_server_says(run, wakeful):
    broken = {"agents/a.yaml": "name: a\nname: b", "agents/greeter.yaml": GREETER.replace("publish", "publsh")}
    shop = write(wakeful.home / "packages/shop", SHOP | broken)
    said = [
        f"{shop}/{each['file']}:{each['line']}: {each['cause']}"
        for each in wakeful.op("package/update", name="shop")["faults"]
    ]

    assert run("check", shop) == ("", "\n".join(said))
    assert run("check", shop / "agents/greeter.yaml") == ("", said[1])
    assert run("check", shop / "ingresses/github.yaml") == ("No faults in ingress/github.\n", 0)
    assert "declares nothing" in run("check", shop / "agents")[1]


def test_package_in_the_manual_passes_check_and_the_schema(run, tmp_path):
    page = (Path(__file__).parents[2] / "docs/packages.md").read_text()
    files = dict(re.findall(r"^```yaml\n# (\S+)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE))

    assert run("check", write(tmp_path, files))[1] == 0
    for noun, kind in KINDS.items():
        schema = json.loads(run("schema", noun)[0])
        (text,) = (text for path, text in files.items() if path.startswith(kind.directory))
        jsonschema_rs.validate(schema, document := yaml.Parsed(text.encode()).document)
        with pytest.raises(jsonschema_rs.ValidationError):
            jsonschema_rs.validate(schema, document | {"secret": "x"})


def test_package_is_added_updated_listed_and_removed_by_command(run, wakeful, tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEFUL_URL", wakeful.url)
    monkeypatch.setenv("WAKEFUL_TOKEN", wakeful.token)
    monkeypatch.chdir(tmp_path)
    revision = commit(tmp_path / "shop", {"agents/greeter.yaml": GREETER})

    added = run("package", "add", "shop")
    assert added == (f"shop: applied, from {tmp_path}/shop at {revision[:10]}\n  agent/greeter\n", 0)
    assert run("package", "list") == added
    commit(tmp_path / "shop", {"agents/greeter.yaml": "name: Greeter"})
    printed, code = run("package", "update", "shop")
    assert ('agents/greeter.yaml:1: name: "Greeter" is not a name' in printed, code) == (True, 1)
    assert run("package", "remove", "shop") == ("shop: removed\n", 0)
