"""Microsoft's Bicep compiler, and OpenTofu with the provider azurerm, judge the templates."""

import json
import os
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import pytest

import harness
from harness.backends.cosmos.export.terraform import hcl_string
from tests.command import CASES
from tests.export.support import FLEET, HOSTILE, code_of, exported

TOOLS = Path(sys.prefix, "templates").resolve()
pytestmark = pytest.mark.skipif(not TOOLS.exists(), reason="run-tests installs the compilers with micromamba")

USERS = """
deployment: {%s}
entities: {user: {count: 10, fields: {email: {faker: email, unique: true}, team: word}}}
patterns: {get: {rate: %s, read: user}}
layouts: {one: {users: {of: user, unique: [[email]]}}}
"""
BY_HAND = """
from harness.plan.handwritten import handwritten

@handwritten(layout="one", pattern="get")
def get(handles, operation):
    return []
"""


def run(tool, *arguments, cwd, stdin=None):
    settings = {
        "CONDA_PREFIX": TOOLS,
        "DOTNET_ROOT": TOOLS / "lib" / "dotnet",
        "DOTNET_ROLL_FORWARD": "Major",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "TF_CLI_CONFIG_FILE": os.devnull,
    }
    done = subprocess.run(
        [TOOLS / "bin" / tool, *arguments],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in settings.items()},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
    )
    assert not done.returncode and not done.stderr, done.stdout + done.stderr  # A warning is a fault too.
    return done.stdout


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    """Between them they have all that a template can hold."""
    folder = tmp_path_factory.mktemp("studies")
    found = {"fleet": (FLEET, "documents"), "hostile": (HOSTILE, "system")}
    found |= {"tenants": ("tenants", "hierarchy"), "feed": ("feed", "on_write")}
    found["names"] = CASES / "cosmos" / "names.yaml", "a"
    for name, text in {
        "free": USERS % ("free_tier: true, mode: manual", 1),
        "busy": USERS % ("mode: manual", 8000),
        "unknown": USERS % ("", 1),
    }.items():
        (folder / f"{name}.yaml").write_text(text)
        found[name] = folder / f"{name}.yaml", "one"
    (folder / "by_hand.py").write_text(BY_HAND)
    options = {"unknown": {"python": folder / "by_hand.py"}}
    return {name: (*each, options.get(name, {})) for name, each in found.items()}


def compiled(texts, folder):
    """Each template as ARM's JSON, from one start of the compiler."""
    modules = []
    for name, text in texts.items():
        (folder / f"{name}.bicep").write_text(text, "utf-8")
        given = "locations: anywhere" + ", throughput: 400" * ("param throughput" in text)
        given += ", containersExist: false" * ("param containersExist" in text)
        modules.append(f"module {name} '{name}.bicep' = {{ name: '{name}', params: {{ {given} }} }}")
    (folder / "all.bicep").write_text("\n".join(["param anywhere array", *modules]))
    whole = json.loads(run("bicep", "build", "all.bicep", "--stdout", "--no-restore", cwd=folder))
    return {each["name"]: each["properties"]["template"] for each in whole["resources"]}


def validate(texts, folder):
    modules = []
    for name, text in texts.items():
        (folder / name).mkdir()
        # OpenTofu looks for a provider under its own registry's name, and the package has it under another.
        [registry] = (each.name for each in (TOOLS / "plugins").iterdir())
        (folder / name / "main.tf").write_text(
            text.replace('"hashicorp/', f'"{registry}/hashicorp/'), "utf-8"
        )
        regions = json.dumps(["westeurope", "northeurope", "uksouth"][: text.count("geo_location {")])
        given = [f'source = "./{name}"', 'account_name = "abc"', 'resource_group_name = "rg"']
        given += [f"locations = {regions}", "throughput = 1000" * ("var.throughput" in text)]
        given += ["containers_exist = false"] * ("var.containers_exist" in text)
        modules.append("\n".join([f'module "{name}" {{', *given, "}"]))
    run("tofu", "fmt", "-check", "-diff", "-recursive", cwd=folder)
    (folder / "main.tf").write_text("\n".join(modules))
    run("tofu", "init", f"-plugin-dir={TOOLS / 'plugins'}", cwd=folder)
    assert json.loads(run("tofu", "validate", "-json", cwd=folder))["diagnostics"] == []


def test_bicep_compiles_to_the_containers_that_a_run_creates(layouts, tmp_path):
    texts = {name: exported(study, each, "bicep", **more) for name, (study, each, more) in layouts.items()}
    templates = compiled(texts, tmp_path)
    for name, (study, layout, more) in layouts.items():
        databases = json.loads(harness.explain(study, layouts=[layout], **more).ddl)
        wanted = [container for each in databases for container in each["containers"]]
        account, *others = templates[name]["resources"]
        made = [each["properties"]["resource"] for each in others if each["type"].endswith("/containers")]
        assert [each for each in made if each["id"] != "leases"] == wanted
        assert len(others) == len(databases) + len(wanted) + (name == "feed")
        assert ("capabilities" in account["properties"]) == (name in ("names", "hostile"))
        assert account["properties"].get("enableFreeTier", False) == (name == "free")
    assert "defaultValue" not in templates["unknown"]["parameters"]["throughput"]
    assert "defaultValue" not in templates["busy"]["parameters"]["containersExist"]


def test_the_provider_takes_the_terraform(layouts, tmp_path):
    texts = {
        name: exported(study, each, "terraform", **more) for name, (study, each, more) in layouts.items()
    }
    validate(texts, tmp_path)
    assert code_of(texts["hostile"]).count('\nresource "') == 1 + 3 + 3


def test_text_stays_text_in_hcl(tmp_path):
    texts = ["${a}", "$${a}", "$$${a}", "%{if}", "%%{", '\\"', "a\nb\r\u2028\x1b", "$", "名前 😀", "\\${a}"]
    asked = f"base64encode(jsonencode([{', '.join(map(hcl_string, texts))}]))"
    assert json.loads(b64decode(run("tofu", "console", cwd=tmp_path, stdin=asked))) == texts
