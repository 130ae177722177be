from wakeful.pages.widgets.agent_form.agent_fields import secrets_to_grant
from wakeful.pages.widgets.agent_form.hosts import replaced


def test_a_hosts_rules_are_never_put_where_a_wider_wildcard_decides_first():
    narrowest_first = [{"host": each} for each in ("a.pay.example.com", "*.pay.example.com", "*.example.com")]

    for rule in narrowest_first:
        others = [each for each in narrowest_first if each != rule]
        assert replaced(others, rule["host"], [rule]) == narrowest_first
        assert replaced(narrowest_first, rule["host"], [rule]) == narrowest_first


def test_picking_a_secret_grants_it_and_takes_none_of_an_accounts_away():
    def using(*secrets, **more):
        return {"subscribers": [{"do": {"op": "http/send", "args": {"secret": each}}} for each in secrets], **more}

    assert secrets_to_grant(using("old"), using("old", "new")) == ["new"]
    assert secrets_to_grant(using("old"), using("old", "new", run_as="billing")) == []
    assert secrets_to_grant(using("old"), using("old", "new", run_as="billing", secrets=["old"])) == ["new"]
