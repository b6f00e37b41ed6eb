import { useState } from "react";
import { SettingsCreateWebhookDocument } from "../api/generated";
import { Action } from "../ui/Action";
import { ticked } from "../ui/parts";

export function AddWebhook({ slug, kinds }: { slug: string; kinds: string[] }) {
  return (
    <Action
      title="Add webhook"
      className="primary"
      mutation={SettingsCreateWebhookDocument}
      variables={(field, form) => ({
        slug,
        url: field("url"),
        kinds: field("every") ? null : ticked(form, "kinds"),
      })}
      secret={{
        name: "secret",
        advice: "The receiver checks signatures with it, using any Standard Webhooks library.",
        from: (data) => data.createWebhook?.secret,
      }}
    >
      <label>
        Address
        <input name="url" type="url" required placeholder="https://example.com/hook" data-autofocus />
        <small>It will get whole items, with their arguments and answers, whoever was asked.</small>
      </label>
      <Kinds kinds={kinds} />
    </Action>
  );
}

function Kinds({ kinds }: { kinds: string[] }) {
  const [every, setEvery] = useState(false);
  return (
    <>
      <label className="check">
        <input type="checkbox" name="every" checked={every} onChange={() => setEvery(!every)} />
        Send every kind of event, future ones too
      </label>
      <fieldset hidden={every}>
        <legend>Kinds to send</legend>
        <div className="settings-kinds">
          {kinds.map((kind) => (
            <label key={kind} className="check">
              <input type="checkbox" name="kinds" value={kind} defaultChecked={kind === "item.settled"} />
              {kind}
            </label>
          ))}
        </div>
      </fieldset>
    </>
  );
}
