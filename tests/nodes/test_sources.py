"""Sources on a database that several nodes share."""


def test_ingress_is_the_same_on_every_node_and_so_is_how_it_fares(nodes, pair):
    first, second = pair
    first.op("ingress/create", name="github", scheme="github", secret="one")
    for node, secret, status, state in [(second, "one", 202, "healthy"), (first, "two", 401, "failing")] * 2:
        nodes.advance(minutes=1)
        assert node.deliver_from_github(b"{}", secret).status_code == status
        seen = [each.all("ingress")[0] | {"url": None} for each in pair]
        assert seen[0] == seen[1]
        assert seen[0]["state"] == state
    second.op("ingress/rotate", name="github", secret="two", overlap=None)
    assert [first.deliver_from_github(b"{}", secret).status_code for secret in ("one", "two")] == [401, 202]
    first.op("ingress/delete", name="github")
    assert second.deliver_from_github(b"{}", "two").status_code == 404
