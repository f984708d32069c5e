"""Teams as records, and `muster team`."""
import json

import pytest

from support.server import ROOT
from support.teams import Team, add_team, delegate

pytestmark = pytest.mark.shared


@pytest.fixture
def people(server, model):
    server.admin.put("/api/v1/teams", {"items": []}).expect(200)
    return [server.create_agent(model) for _ in range(3)]


def put(server, *teams, **more):
    return server.admin.put("/api/v1/teams", {"items": list(teams)} | more)


def stored(server):
    return server.admin.get("/api/v1/teams").expect(200)["items"]


def test_a_list_with_any_fault_changes_nothing(server, people):
    lead, ann, bo = (agent["name"] for agent in people)
    good = {"name": "a", "lead": lead, "members": [ann]}
    saved = put(server, good).expect(200)
    assert len(saved["items"][0]["types"]) == 6
    for teams, why in (
            ([good, good | {"lead": None}], "has its name"),
            ([good, good | {"name": "b"}], "already heads a"),
            ([good, {"name": "b", "members": [lead]}], "also be a member"),
            ([good | {"lead": "nobody"}], "no agent nobody"),
            ([good | {"name": "a\nb"}], "one line"),
            ([good | {"parallel": 0}], "parallel must be"),
            ([good | {"colour": "red"}], "colour"),
            ([good | {"types": [{"id": "a b"}]}], "letters, digits"),
            ([good | {"types": [{"id": "a"}, {"id": "b", "name": "a"}]}],
             "name of another"),
            ([good | {"assign": {"cook": {}}}], "assign.cook: the team has"),
            ([good | {"assign": {"docs": {"hard": {"profile": bo}}}}],
             "not a member"),
            ([good | {"assign": {"docs": {"hard": {"thinking": "lots"}}}}],
             "thinking must be")):
        assert why in put(server, *teams).expect(400)["error"]
    put(server, revision=saved["revision"] - 1).expect(409)
    assert stored(server) == saved["items"]
    assert server.mobile.get("/api/v1/teams").status == 404


def test_what_is_removed_leaves_its_picks_without_a_profile(server, people):
    lead, ann, bo = people
    team = add_team(
        server, lead, ann, members=[ann["id"], bo["id"]], assign={
            "docs": {"normal": {"profile": ann["name"]}},
            "review": {"normal": {"profile": ann["id"], "model": "a/b"},
                       "hard": {"profile": bo["id"]}}})
    team["members"].remove(ann["id"])
    team["types"] = [t for t in team["types"] if t["id"] != "docs"]
    put(server, team).expect(200)
    for agent in lead, bo:
        server.admin.delete(f"/agents/{agent['id']}").expect(200)
    assert stored(server) == [team | {
        "lead": None, "members": [],
        "assign": {"review": {"normal": {"model": "a/b"}, "hard": {}}}}]


def test_a_pick_chooses_the_model_and_the_board_shows_it(
        server, provider, model, people):
    lead, ann, _ = people
    other = model.replace("/", "/other-")
    provider.models.append(other.split("/")[1])
    team = Team(server, provider, lead, ann, assign={"docs": {
        "normal": {"profile": ann["id"]},
        "hard": {"profile": ann["id"], "model": other}}})
    session = team.ok(delegate("Write \x1b[2J", "Docs", hard=True))["session"]
    team.wait_for(session, status="done")
    team.settle()
    assert server.summary({"id": session})["subagent"]["model"] == other
    name = team.record["name"]
    shown = server.cli("team", "board", name).stdout
    assert "docs, hard" in shown and session in shown and "\x1b" not in shown
    assert f"{ann['name']} on {other}" in server.cli(
        "team", "show", name).stdout
    assert server.cli("team", "remove", name).returncode == 0
    assert "no team" in server.cli("team", "board", name).stderr


def test_the_sample_can_be_applied_again_as_editors_save_it(
        server, people, tmp_path):
    sample, copy = ROOT / "etc/team.yaml", tmp_path / "team.yaml"
    assert "Created team dev" in server.cli("team", "apply", sample).stdout
    before = stored(server)
    copy.write_bytes(
        b"\xef\xbb\xbf" + sample.read_bytes().replace(b"\n", b"\r\n"))
    again = server.cli("team", "apply", copy)
    assert "Updated agent coder" in again.stdout, again.stderr
    assert json.loads(server.cli("team", "list", "--json").stdout) == before
    assert "coder, reviewer" in server.cli("team", "list").stdout

    for text, why in (("teams:\n  - name: [\n", "team.yaml:"),
                      ("", "lists no agents"),
                      ("teams: []\nteams: []\n", ":2: a key is repeated"),
                      ("team: []\n", "unknown key team"),
                      ("teams:\n  - name: a\n\tlead: b\n", ":3: this line is"),
                      ("teams: []\n---\nagents: []\n", ":3: a second doc"),
                      ('teams: [{name: "a\\0"}]', "has a NUL"),
                      ("teams: [{name: a, parallel: two}]", "parallel: "),
                      ("teams: [{name: a, assign: {docs: b}}]", "{normal: "),
                      (sample.read_text().replace(", reviewer]", "]"),
                       "reviewer is not a member"),
                      ("teams:\n  - lead: lead\n", "needs a name"),
                      ("teams:\n  - {name: dev, lead: x}\n", "no agent x")):
        copy.write_text(text)
        refused = server.cli("team", "apply", copy)
        assert refused.returncode == 1 and why in refused.stderr
    assert stored(server) == before

    copy.write_text("agents:\n  - name: coder\n    role: >\n      Codes\n"
                    "    engineOptions: {ask: True}\n"
                    "teams:\n  - name: dev\n    lead: ~\n    members:\n---\n")
    assert server.cli("team", "apply", copy).stderr == ""
    assert [(t["lead"], t["members"]) for t in stored(server)] == [(None, [])]
