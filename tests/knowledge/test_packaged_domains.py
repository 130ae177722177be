import pytest

from support.packages import write


@pytest.mark.one_database
def test_the_agents_of_one_package_may_trade_domains_or_be_renamed_but_not_share_one(wakeful):
    def apply(**domains):
        files = (f"name: {name}\nknowledge: {{domain: {domain}}}\n" for name, domain in domains.items())
        write(wakeful.home / "packages/shop", dict(zip(("agents/a.yaml", "agents/b.yaml"), files, strict=True)))
        wakeful.request("package/update", {"name": "shop"})
        return {each["owner"]: each["name"] for each in wakeful.op("knowledge/domains")["items"]}

    for domains in ({"one": "x", "two": "y"}, {"one": "y", "two": "x"}, {"one": "y", "three": "x"}):
        assert apply(**domains) == domains
    assert apply(one="x", three="x") == {"one": "y", "three": "x"}
