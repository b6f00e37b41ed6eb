// A live badge, list and item, with no framework and no build. See docs/api/front-ends.md.
import { connect } from "holdhub-client";

const PROBLEMS = {
  offline: "Not connected. Check the hub's address and HUB_ALLOWED_ORIGINS.",
  "signed-out": "The hub does not accept this token.",
};

const find = (selector) => document.querySelector(selector);
const showProblem = (text = "") => (find("[role=alert]").textContent = text);
let stops = [];
let closeItem;

find("form").onsubmit = (event) => {
  event.preventDefault();
  for (const stop of [...stops, closeItem]) stop?.();
  find("article").hidden = true;

  const hub = connect({ url: event.target.hub.value, token: event.target.token.value });
  stops = [
    hub.status.subscribe((status) => showProblem(PROBLEMS[status])),
    hub.badge().subscribe(({ data }) => (find("output").value = data?.count ?? "–")),
    hub.queue({ filter: { kind: "APPROVAL" } }).subscribe(({ data }) => {
      find("ul").replaceChildren(...(data?.items ?? []).map((item) => row(hub, item)));
    }),
  ];
};

// An agent wrote the titles and arguments, so they go in as text and never as HTML.
function row(hub, item) {
  const copy = find("template").content.cloneNode(true);
  Object.assign(copy.querySelector("button"), { textContent: item.title, onclick: () => open(hub, item.id) });
  return copy;
}

function open(hub, itemId) {
  closeItem?.();
  closeItem = hub.item(itemId).subscribe(({ data: item }) => {
    find("article").hidden = !item;
    if (!item) return;
    find("h2").textContent = item.title;
    find("pre").textContent = `${item.tool ?? ""} ${item.argumentsText ?? ""}`;
    find("article p").textContent = item.answer ? `${item.answer.outcome} by ${item.answer.by.name}` : "";
    for (const button of document.querySelectorAll("article button")) {
      button.disabled = !item.canAnswer || (item.abandonedAt !== null && button.value === "APPROVE");
      button.onclick = () =>
        hub.answer({ itemId, decision: button.value }).catch((error) => showProblem(error.message));
    }
  });
}
