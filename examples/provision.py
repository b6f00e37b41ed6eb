"""Set up a workspace for each row of a CSV file. It is safe to run again. HUB_TOKEN is an operator's token.

.venv/bin/python examples/provision.py teams.csv

The columns are slug, name, admin_id, admin_name and cap. admin_id is the person's id in your own
directory, and an empty cap means the hub's default.
"""

import csv
import sys

from holdhub_client import Hub, HubError

PERSON = "mutation($id: String!, $name: String!) { ensurePerson(externalId: $id, name: $name) { id } }"
WORKSPACE = """mutation($slug: String!, $name: String!, $admin: ID!, $cap: Int) {
    ensureWorkspace(slug: $slug, name: $name, adminId: $admin) { id }
    setWorkspaceCap(workspace: $slug, cap: $cap) { slug }
}"""

hub = Hub()


def provision(team: dict[str, str]) -> str:
    if team["cap"].strip() and not team["cap"].strip().isdecimal():
        raise ValueError(f"cap is {team['cap']!r}. Give a whole number, or leave it empty.")
    cap = int(team["cap"]) if team["cap"].strip() else None
    person = hub.graphql(PERSON, {"id": team["admin_id"], "name": team["admin_name"]}, repeatable=True)
    wanted = {"slug": team["slug"], "name": team["name"], "admin": person["ensurePerson"]["id"], "cap": cap}
    return str(hub.graphql(WORKSPACE, wanted, repeatable=True)["setWorkspaceCap"]["slug"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with open(sys.argv[1], encoding="utf-8-sig", newline="") as file:
        teams = csv.DictReader(file, restval="")
        teams.fieldnames = [name.strip().lower() for name in teams.fieldnames or ()]
        for team in (row for row in teams if any(row.values())):
            try:
                print(provision(team), "is ready.")
            except KeyError as column:
                sys.exit(f"The file has no column {column}. Its first line must name them, with commas.")
            except (HubError, ValueError) as error:
                sys.exit(f"Line {teams.line_num}: {error}")
