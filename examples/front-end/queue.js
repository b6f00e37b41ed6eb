// A live badge and a list of approvals, with no library and no build. See docs/api/front-ends.md.

const BADGE = "subscription { badgeChanged { count } }";
const QUEUE = `{
  actionItems(filter: { kind: APPROVAL }) { nodes { id title tool argumentsText canAnswer } }
}`;
const ANSWER = "mutation ($input: AnswerInput!) { answer(input: $input) { id } }";

const [form, badge, problem, list, template] = ["form", "output", "[role=alert]", "ul", "template"].map(
  (selector) => document.querySelector(selector),
);
let endpoint, authorization, socket;
let reads = 0;

form.onsubmit = (event) => {
  event.preventDefault();
  endpoint = new URL("/graphql", form.hub.value).href;
  authorization = `Bearer ${form.token.value.trim()}`;
  connect();
};

async function call(query, variables) {
  const response = await fetch(endpoint, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: authorization },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data;
}

function connect() {
  socket?.close();
  const own = (socket = new WebSocket(endpoint.replace(/^http/, "ws"), "graphql-transport-ws"));
  const send = (message) => own.send(JSON.stringify(message));
  own.onopen = () => send({ type: "connection_init", payload: { authorization } });
  own.onmessage = ({ data }) => {
    const { type, payload } = JSON.parse(data);
    if (type === "connection_ack") send({ type: "subscribe", id: "badge", payload: { query: BADGE } });
    if (type === "error" || type === "complete") own.close();
    if (type === "next") {
      badge.value = payload.data.badgeChanged.count;
      problem.textContent = "";
      showQueue().catch(showError);
    }
  };
  own.onclose = () => {
    if (own !== socket) return;
    badge.value = "–"; // An old count, or zero, would be misleading.
    problem.textContent = "Not connected. Check the hub's address, the token and HUB_ALLOWED_ORIGINS.";
    setTimeout(() => own === socket && connect(), 3000);
  };
}

async function showQueue() {
  const read = ++reads;
  const { actionItems } = await call(QUEUE);
  if (read === reads) list.replaceChildren(...actionItems.nodes.map(row));
}

function row(item) {
  const copy = template.content.cloneNode(true);
  // An agent wrote these, so they go in as text and never as HTML.
  copy.querySelector("strong").textContent = item.title;
  copy.querySelector("pre").textContent = `${item.tool ?? ""} ${item.argumentsText ?? ""}`;
  for (const button of copy.querySelectorAll("button")) {
    button.disabled = !item.canAnswer;
    button.onclick = () => call(ANSWER, { input: { itemId: item.id, decision: button.value } }).catch(showError);
  }
  return copy;
}

function showError(error) {
  problem.textContent = error.message;
}
